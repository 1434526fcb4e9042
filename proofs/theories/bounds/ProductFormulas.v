(** The bounds of [products.rs], as real numbers. [OperatorSamples.v] compares the two. *)

From Tileproof.Bounds Require Export Formats.

(** * Sums of [k] products and a bias *)

Definition product_depth k := Z.min k (Z.sqrt k + 33).

Definition products_underflow f k := 4 * (IZR k + 1) * loss f * (1 + gamma f (IZR k + 4)).

Definition serial_products f k sizes := gamma f (IZR k + 4) * sizes + products_underflow f k.

Definition bounded_products f k sizes net :=
  Rmax (gamma f (IZR (product_depth k) + 4) * sizes) (gamma f (IZR k + 4) * Rmin net sizes) +
  products_underflow f k.

(** * Blocks that are accumulated in f16. The sizes count the high half 16 times. *)

Definition in_halves f blocks sizes running :=
  let u := roundoff F16 in
  (u * (sizes + running) + gamma f 2 * sizes + 17 * blocks * (loss f + 2 * loss F16)) /
  (1 - (blocks + 1) * u).

Definition blocks_bound f blocks sizes running bias token :=
  let halves := in_halves f blocks sizes running in
  (halves + gamma f 4 * (sizes + bias + halves)) * Rabs token + 6 * loss f * (Rabs token + 1).
