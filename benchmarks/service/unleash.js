// Unleash proxy in two processes, with one three-variant flag from a loopback stub.
const cluster = require("node:cluster");
const http = require("node:http");

const variants = ["control", "b", "c"].map((name) => ({ name, weight: 333, stickiness: "userId" }));
const flag = { name: "checkout", enabled: true, strategies: [{ name: "default" }], variants };

if (cluster.isPrimary) {
  const stub = http.createServer((request, response) => {
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ version: 2, features: [flag] }));
  });
  stub.listen(0, "127.0.0.1", () => {
    const environment = { STUB: `http://127.0.0.1:${stub.address().port}/api` };
    cluster.fork(environment);
    cluster.fork(environment);
  });
} else {
  require("@unleash/proxy")
    .createApp({ unleashUrl: process.env.STUB, unleashApiToken: "token", clientKeys: ["key"] })
    .listen(Number(process.env.PORT), "127.0.0.1");
}
