const form = document.querySelector("form");
const routes = [...document.querySelectorAll("tbody")];

function filter() {
  const words = form.text.value.toLowerCase().split(/\s+/);
  const sign = form.having.value[0];
  const name = form.having.value.slice(1);
  for (const route of routes) {
    const has = [...route.rows[0].cells].some((cell) => cell.dataset.has === name);
    route.hidden = !(
      words.every((word) => route.dataset.text.includes(word)) &&
      (!sign || has === (sign === "+")) &&
      (!form.failing.checked || route.classList.contains("failing"))
    );
  }
  form.count.value = `${routes.filter((route) => !route.hidden).length} of ${routes.length} routes`;
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
for (const route of routes) {
  const button = route.querySelector("button");
  button.addEventListener("click", () => {
    route.rows[1].hidden = !route.rows[1].hidden;
    button.ariaExpanded = String(!route.rows[1].hidden);
  });
}
filter();
