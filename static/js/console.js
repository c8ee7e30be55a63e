// The tab's title, the alarm, and small helps with forms and layout.
(() => {
  "use strict";

  const ALARM_EVERY_MS = 5000;
  const title = document.title;
  const sound = document.getElementById("sound");
  let audio = null;
  let soundedAt = 0;

  sound.checked = localStorage.sound !== "off";
  sound.addEventListener("change", () => {
    localStorage.sound = sound.checked ? "on" : "off";
    if (sound.checked) beep();
  });

  // A browser stays silent until the user has clicked or typed on the site.
  function beep() {
    audio ??= new AudioContext();
    audio.resume().then(() => {
      if (Date.now() - audio.beepedAt < 500) return;
      audio.beepedAt = Date.now();
      const volume = new GainNode(audio, { gain: 0.2 });
      volume.connect(audio.destination);
      [880, 660, 880].forEach((frequency, step) => {
        const tone = new OscillatorNode(audio, { frequency });
        tone.connect(volume);
        tone.start(audio.currentTime + step * 0.18);
        tone.stop(audio.currentTime + step * 0.18 + 0.14);
      });
    });
  }

  document.addEventListener("link:shown", ({ detail: linkTrouble }) => {
    const trouble = linkTrouble || document.querySelector("[data-trouble]").dataset.trouble;
    const wanted = trouble ? `⚠ ${trouble} · ${title}` : title;
    if (document.title !== wanted) document.title = wanted;

    const alarm = sound.checked && document.querySelector("[data-alarm]") !== null;
    document.getElementById("muted").hidden = !(alarm && audio?.state === "suspended");
    if (alarm && Date.now() - soundedAt > ALARM_EVERY_MS) {
      soundedAt = Date.now();
      beep();
    }
  });
  document.getElementById("muted").addEventListener("click", beep);

  const header = document.querySelector(".top");
  new ResizeObserver(() => {
    document.documentElement.style.setProperty("--top-height", `${header.offsetHeight}px`);
  }).observe(header);

  // On a phone the navigation scrolls, and the current page may lie past its edge.
  const nav = header.querySelector("nav");
  const current = nav.querySelector("[aria-current]")?.getBoundingClientRect();
  if (current?.right > innerWidth) nav.scrollLeft = current.left - innerWidth / 2;

  const heads = [...document.querySelectorAll(".blotter thead th")];
  const columns = new ResizeObserver(() => {
    const widths = heads.map((head) => head.getBoundingClientRect().width).filter(Boolean);
    document.querySelector("main").style.setProperty("--columns", widths.map((width) => `${width}px`).join(" "));
  });
  for (const head of heads) columns.observe(head, { box: "border-box" });

  for (const toggle of document.querySelectorAll("button[aria-expanded]")) {
    toggle.addEventListener("click", () => (toggle.ariaExpanded = toggle.ariaExpanded !== "true"));
  }

  document.querySelector("[data-print]")?.addEventListener("click", () => print());

  // Enter in a field presses the form's first button. It never presses one that destroys or is final.
  document.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || !event.target.matches("input, select")) return;
    const first = [...(event.target.form?.elements ?? [])].find(({ type }) => type === "submit");
    if (first?.matches(".danger, .caution, [data-final]")) event.preventDefault();
  });

  document.addEventListener("keydown", (event) => {
    const search = document.querySelector("input[type=search]");
    if (event.key === "/" && search && !event.target.matches("input, textarea, select")) {
      event.preventDefault();
      search.select();
    }
    if (event.key === "Escape") document.querySelector(".me details").open = false;
  });
})();
