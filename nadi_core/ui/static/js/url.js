watch("value", () => {
  if (props.value) nadi.remember(props.value);
  // Emptied, so that the same value counts as a change when it comes again.
  props.value = "";
});
