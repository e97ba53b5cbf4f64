const form = document.querySelector("[data-playground]");

const showQuestions = () => (form.querySelector("[data-own-questions]").hidden = form.schema.value !== "");
form.schema.addEventListener("change", showQuestions);
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.querySelector("button").click();
});
showQuestions();
