(** The bounds of [requantise.rs], as real numbers. [OperatorSamples.v] compares the two.

    [a] is the error of exp in ULP. *)

From Tileproof.Bounds Require Export EpilogueFormulas RowFormulas.

Definition in_scaling t := if rounds_scales t then 5 else 3.

Definition requantised_bound (t : format) z := gamma t (in_scaling t) * Rabs z.

(** * A float bias *)

Definition in_biased (t : format) z bias :=
  gamma t (in_scaling t + 1) * Rabs z + gamma t 2 * Rabs bias + 4 * loss t.

Definition in_activation f a size := (64 + 8 * a) * roundoff f * size + 8 * loss f.

Definition float_bias_bound (t : format) a g z bias :=
  let in_z := in_biased t z bias in
  match g with
  | Identity | Relu => in_z
  | _ => 1.25 * in_z + in_activation t a (Rabs (z + bias) + in_z)
  end.

(** * SwiGLU *)

Definition in_swiglu (t : format) a gate :=
  let n := in_scaling t in
  gamma t (2 * n + 8 + 3 * a) +
  gamma t (n + 2) * (Rmin (Rmax (- gate) 0) (vanishing_distance t) + 0.3).

Definition swiglu_bound (t : format) a h gate up :=
  let share := growth (in_swiglu t a gate) in
  Rabs h * share + 4 * min_normal t * (Rabs gate + 1) * (Rabs up + 1) * (1 + share).

(** * A row that is quantised by its [largest] size. No computed size is above [reach]. *)

Definition row_scale_bound f largest reach :=
  (reach - largest + gamma f 4 * reach) / 127 + 4 * loss f.

Definition in_row_scale f largest reach :=
  row_scale_bound f largest reach * 127 / largest + gamma f 6.

Definition in_quotient f largest reach v in_h :=
  let in_scale := in_row_scale f largest reach in
  (127 * in_h / largest + Rabs v * in_scale) * (1 + 4 * in_scale) + 4 * loss f.

Definition row_value_bound f largest reach v in_h :=
  let computed := in_quotient f largest reach v in_h in
  computed + ulp radix2 (exponents F16) (Rabs v + computed) / 2.
