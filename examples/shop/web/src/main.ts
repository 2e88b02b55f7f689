import * as api from "./api";

let username: string | undefined;

const element = (id: string) => document.getElementById(id)!;
const money = (cents: number) => `$${(cents / 100).toFixed(2)}`;

function row(text: string, label: string, action: () => Promise<unknown>) {
  const button = document.createElement("button");
  button.textContent = label;
  button.disabled = !username;
  button.onclick = () => perform(action);
  const item = document.createElement("li");
  item.append(text, " ", button);
  return item;
}

async function render() {
  const products = (await api.listProducts()).map(({ id, name, price_cents, stock }) =>
    row(`${name}, ${money(price_cents)}, ${stock} left`, "Buy", () =>
      api.placeOrder({ product_id: id, quantity: 1 }),
    ),
  );
  const orders = (username ? await api.listOrders() : []).map(({ id, total_cents }) =>
    row(`Order ${id}, ${money(total_cents)}`, "Cancel", () => api.cancelOrder(id)),
  );
  element("products").replaceChildren(...products);
  element("orders").replaceChildren(...orders);
  element("account").hidden = Boolean(username);
  element("members").hidden = !username;
  element("status").textContent = username ? `Logged in as ${username}.` : "Log in to buy or sell.";
}

async function perform(action?: () => Promise<unknown>) {
  try {
    await action?.();
    await render();
  } catch (error) {
    element("status").textContent = error instanceof Error ? error.message : String(error);
  }
}

function onSubmit(id: string, action: (form: FormData, event: SubmitEvent) => Promise<unknown>) {
  element(id).addEventListener("submit", (event) => {
    event.preventDefault();
    void perform(() => action(new FormData(event.target as HTMLFormElement), event));
  });
}

onSubmit("account", async (form, event) => {
  const credentials = {
    username: String(form.get("username")),
    password: String(form.get("password")),
  };
  if (event.submitter?.id === "register") await api.register(credentials);
  username = (await api.logIn(credentials)).username;
});

onSubmit("sell", (form) =>
  api.createProduct({
    name: String(form.get("name")),
    price_cents: Math.round(Number(form.get("price")) * 100),
    stock: Number(form.get("stock")),
  }),
);

void perform();
