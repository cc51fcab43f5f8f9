// Finds controls that are covered, cut off or out of their box. It runs in the page.

export function layoutFaults() {
  const faults = [];
  const name = (element) =>
    `${element.tagName.toLowerCase()} '${(element.ariaLabel ?? element.textContent).trim().slice(0, 40)}'`;
  for (const box of [
    document.documentElement,
    ...document.querySelectorAll(".panel, aside, dialog, .summaries"),
  ]) {
    if (box.scrollWidth > box.clientWidth + 1)
      faults.push(`${box.className || box.tagName} scrolls sideways`);
  }

  const scope = document.querySelector("dialog[open]") ?? document;
  // The dots of a strip are data, and lie on each other when scores are close.
  const controls = [...scope.querySelectorAll("a, button, input, select, summary, textarea")].filter(
    (control) => control.checkVisibility({ visibilityProperty: true }) && !control.closest(".strip"),
  );
  for (const control of controls) {
    control.scrollIntoView({ block: "center", inline: "nearest" });
    const own = control.getClientRects()[0];
    if (!own?.width) continue;
    const box = (
      control.closest(".card, .question, aside, dialog, header, main") ?? document.body
    ).getBoundingClientRect();
    if (own.left < Math.max(box.left, 0) - 1 || own.right > Math.min(box.right, innerWidth) + 1) {
      faults.push(`${name(control)} overflows`);
      continue;
    }
    if (
      control.tagName === "BUTTON" &&
      getComputedStyle(control).textOverflow !== "ellipsis" &&
      control.scrollWidth > control.clientWidth + 2
    ) {
      faults.push(`${name(control)} is too narrow for its words`);
    }
    const [x, y] = [own.left + own.width / 2, own.top + own.height / 2];
    const [across, down] = [own.width / 2 - 3, Math.min(own.height, 100) / 2 - 3];
    const points = [
      [x, y],
      [x - across, y],
      [x + across, y],
      [x, y - down],
      [x, y + down],
    ];
    const cover = points
      .map((point) => document.elementFromPoint(...point))
      .find((top) => top && !control.contains(top) && !top.contains(control));
    if (cover) faults.push(`${name(control)} lies under ${name(cover)}`);
  }
  return faults;
}
