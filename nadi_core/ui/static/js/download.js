watch("value", () => {
  if (props.value) Object.assign(document.createElement("a"), { href: props.value, download: "" }).click();
});
