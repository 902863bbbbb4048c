// Addresses are relative, so that the page also works under a proxy's path prefix.
SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#swagger-ui",
  deepLinking: true,
  displayRequestDuration: true,
  // The default is a validator on the internet.
  validatorUrl: null,
  // Colouring the 100,000 numbers of a crowd freezes the tab.
  syntaxHighlight: { activated: false },
});
