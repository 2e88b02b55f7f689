// Every call to the backend. Paths, parameters and answers are typed by the generated schema.
import createClient from "openapi-fetch";
import type { components, paths } from "./schema";

type Schemas = components["schemas"];
type Refusal = Schemas["Problem"] | Schemas["HTTPValidationError"];

const client = createClient<paths>();
let accessToken: string | undefined;

client.use({
  onRequest({ request }) {
    if (accessToken) request.headers.set("Authorization", `Bearer ${accessToken}`);
  },
});

function unwrap<T>(answer: { data?: T; error?: Refusal; response: Response }): T {
  if (answer.response.ok) return answer.data as T;
  const detail = answer.error?.detail ?? answer.response.statusText;
  throw new Error(typeof detail === "string" ? detail : detail.map(({ msg }) => msg).join("; "));
}

export async function register(body: Schemas["Credentials"]) {
  return unwrap(await client.POST("/api/users", { body }));
}

export async function logIn(body: Schemas["Credentials"]) {
  accessToken = unwrap(await client.POST("/api/tokens", { body })).access_token;
  return unwrap(await client.GET("/api/users/me"));
}

export async function listProducts() {
  return unwrap(await client.GET("/api/products", { params: { query: { limit: 100 } } }));
}

export async function createProduct(body: Schemas["NewProduct"]) {
  return unwrap(await client.POST("/api/products", { body }));
}

export async function listOrders() {
  return unwrap(await client.GET("/api/orders", { params: { query: { limit: 100 } } }));
}

export async function placeOrder(body: Schemas["NewOrder"]) {
  return unwrap(await client.POST("/api/orders", { body }));
}

export async function cancelOrder(id: number) {
  unwrap(await client.DELETE("/api/orders/{order_id}", { params: { path: { order_id: id } } }));
}
