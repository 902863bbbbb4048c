// The canvas: a picture, whole or zoomed to one face, with the chosen layers over it.

import { drawFace } from "./overlay.js";
import { info } from "./server.js";

const canvas = document.getElementById("canvas");
const layerBoxes = document.getElementById("layers");

/** How much of the picture shows around a zoomed face, in sizes of that face. */
const ZOOM_SPAN = 1.5;

let scene = { picture: null };

/**
 * `picture` is an ImageBitmap or null, `faces` maps each face's number to the face, and
 * `zoomed` is one of those numbers or null.
 */
export function showScene({ picture, faces, zoomed, mirrored }) {
  scene = { picture, faces, zoomed, mirrored };
  draw();
}

function viewOf({ picture, faces, zoomed, mirrored }, width, height) {
  const box = faces.get(zoomed)?.box;
  const scale = box
    ? Math.min(width, height) / (ZOOM_SPAN * Math.max(box.width, box.height, 1))
    : Math.min(width / picture.width, height / picture.height);
  // (0, 0) is the centre of the top-left pixel.
  const [middleX, middleY] = box
    ? [box.x + box.width / 2, box.y + box.height / 2]
    : [(picture.width - 1) / 2, (picture.height - 1) / 2];
  const across = mirrored ? -scale : scale;
  const place = ([x, y]) => [
    width / 2 + (x - middleX) * across,
    height / 2 + (y - middleY) * scale,
  ];
  return { scale, across, place };
}

function draw() {
  const { width, height } = canvas.getBoundingClientRect();
  canvas.width = Math.round(width * devicePixelRatio); // which also clears it
  canvas.height = Math.round(height * devicePixelRatio);
  if (!scene.picture || !width) return;
  const context = canvas.getContext("2d");
  const view = viewOf(scene, width, height);
  context.scale(canvas.width / width, canvas.height / height);

  context.save();
  context.transform(view.across, 0, 0, view.scale, ...view.place([-0.5, -0.5]));
  context.imageSmoothingQuality = view.scale * devicePixelRatio < 1 ? "high" : "low";
  context.drawImage(scene.picture, 0, 0);
  context.restore();

  const layers = Object.fromEntries([...layerBoxes.elements].map((box) => [box.name, box.checked]));
  for (const [number, face] of scene.faces) {
    const label = scene.faces.size > 1 ? String(number) : null;
    drawFace(context, face, { view, layers, edges: info.edges, label });
  }
}

layerBoxes.addEventListener("change", draw);
new ResizeObserver(draw).observe(canvas);
