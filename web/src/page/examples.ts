import ancestors from "../../examples/ancestors.dl";
import pointsTo from "../../examples/points-to.dl";
import sensors from "../../examples/sensors.dl";
import shortestPaths from "../../examples/shortest-paths.dl";
import students from "../../examples/students.sql";
import triangles from "../../examples/triangles.dl";
import type { Program } from "../protocol";

/** `command` is something to try in the command box. */
export const examples: (Program & { title: string; command: string })[] = [
  { title: "Ancestors", language: "datalog", text: ancestors, command: '-parent("Zeus", "Ares").' },
  { title: "Shortest paths", language: "datalog", text: shortestPaths, command: '+road("Ely", "York", 150).' },
  { title: "Points-to analysis", language: "datalog", text: pointsTo, command: '?- points_to(v, "new Cat").' },
  { title: "Million-spoke triangles", language: "datalog", text: triangles, command: "+link(7, 5)." },
  { title: "Sensors", language: "datalog", text: sensors, command: "+window(3, 1000, 1003)." },
  {
    title: "Students (SQL views)",
    language: "sql",
    text: students,
    command: "UPDATE students SET grade = 1 WHERE id = 3;",
  },
];
