// A file over the limit is refused here, before a long upload that the server would cut off.
document.addEventListener("htmx:before:request", (event) => {
  const notice = document.getElementById("too-large");
  const file = document.querySelector("input[type=file]").files[0];
  notice.hidden = !file || file.size <= Number(notice.dataset.limit);
  if (notice.hidden) return;
  event.preventDefault();
  document.getElementById("preview").replaceChildren();
});
