// Datalog's reserved words, for highlighting and for naming what a file holds.

export const RESERVED = new Set(
  `as autoinc band bnot bor brie bshl bshr bshru btree btree_delete bxor cat contains count debug_delta eqrel false
   inline input land lnot lor lxor magic match max mean min nil no_inline no_magic ord output overridable printsize range
   recursive_iteration_cnt stateful strlen substr sum to_float to_number to_string to_unsigned true`.split(/\s+/),
);

/** A name like `text` that Datalog takes, and that is not taken. */
export function freeName(text: string, isTaken: (name: string) => boolean): string {
  const letters = text.normalize("NFD").replace(/\p{M}/gu, "");
  const stem = letters.replace(/\W+/g, "_").replace(/^(?![a-z])/i, "x");
  let name = stem;
  for (let number = 2; RESERVED.has(name) || isTaken(name); number++) name = `${stem}_${number}`;
  return name;
}
