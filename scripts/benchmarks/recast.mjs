// Build a navigation mesh with Recast, and print the CPU seconds: node recast.mjs PACKAGES VERTICES TRIANGLES
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

const [packages, vertices, triangles] = process.argv.slice(2);
const load = (file) => import(pathToFileURL(join(packages, "node_modules", "recast-navigation", file)));
const read = (Type, file) => new Type(new Uint8Array(readFileSync(file)).buffer);
await (await load("index.mjs")).init();
const { generateSoloNavMesh } = await load("generators.mjs");

const cell = 0.05;
const player = { walkableRadius: 7, walkableHeight: 36, walkableClimb: 7, walkableSlopeAngle: 44 }; // In cells.
const mesh = [read(Float32Array, vertices), read(Uint32Array, triangles)];
const before = process.cpuUsage();
const built = generateSoloNavMesh(...mesh, { cs: cell, ch: cell, ...player });
const used = process.cpuUsage(before);
if (!built.success) throw new Error(built.error);
console.log((used.user + used.system) / 1e6);
