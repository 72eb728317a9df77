// These pages answer a form directly. Without this, a reload would send it again.
if (document.querySelector("[data-shown-once]")) history.replaceState(null, "", location.href);

const zones = document.querySelector("[data-guess-time-zone] [name=time_zone]");
const here = Intl.DateTimeFormat().resolvedOptions().timeZone;
if (zones && [...zones.options].some(({ value }) => value === here)) zones.value = here;
