const open = () => nadi.tab() === props.value && trigger("expand", { url: nadi.query() });
window.addEventListener("nadi:open", open);
setTimeout(open, 300);
setInterval(() => nadi.tab() === props.value && element.closest(".tab").querySelector("[data-pending]") && nadi.open(), 700);
