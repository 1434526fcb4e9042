(** The bounds of [scan.rs] and [mlu.rs], as real numbers. [Samples.v] compares the two.

    [a] and [b] are the errors of exp and log in ULP, [k] counts the inputs behind a result, and [y]
    is its exact value. Where a γ has no value, the Rust returns infinity and no theorem
    applies. *)

From Tileproof.Bounds Require Export Formats.

(** * The grades of the audit *)

Inductive order := Tree | Serial.

Definition depth order k :=
  match order with Serial => k | Tree => Z.min k (2 * Z.log2_up k + 16) end%Z.

Definition per_log_add_exp a b := 1 + 1.05 * a + 1.45 * b.

Definition in_merges f a levels := (levels - 1) * gamma f (2 * a + 2).

Definition most_in_merges := 40.

Definition by_rescaling f a b levels k :=
  let u := roundoff f in
  let in_sum := u * ln k + in_merges f a levels in
  (1 + u) * (in_sum + 2 * b * u * (ln k + in_sum)).

Definition scan_bound f a b order k y :=
  let levels := IZR (depth order k) in
  gamma f levels * Rabs y +
  Rmax (gamma f levels * (ln (IZR k) + per_log_add_exp a b)) (by_rescaling f a b levels (IZR k)).

(** * The MLU kernels. [r] counts roundings and [e] factors from exp2. Data is f32 or f16. *)

Definition log2_e := 12102203 / 8388608.
Definition stable_ln_2 := 11629080 / 16777216.
Definition paper_ln_2 data := match data with F32 => 11629079 / 16777216 | _ => 0.693359375 end.

Definition off constant exact := Rabs (constant / exact - 1).

Definition in_terms (sums : format) a r e := gamma F32 (2 * a * e) + gamma sums r.

Definition stable_argument :=
  compound (compound (roundoff F32) (roundoff F32)) (off log2_e (/ ln 2)).

Definition stable_logarithm b :=
  compound (compound (2 * b * roundoff F32) (roundoff F32)) (off stable_ln_2 (ln 2)).

Definition stable_bound data a b r e k y :=
  let in_sum := in_terms F32 a r e + stable_argument * ln k + 4 * (k * k) * min_normal F32 in
  let before_sum := in_sum + stable_logarithm b * (ln k + in_sum) in
  before_sum + match data with F32 => 0 | _ => roundoff F32 end * (Rabs y + before_sum).

Definition paper_argument := compound (roundoff F32) (off log2_e (/ ln 2)).

Definition paper_logarithm (data : format) b :=
  compound (compound (2 * b * roundoff F32) match data with F32 => 0 | _ => roundoff data end)
    (off (paper_ln_2 data) (ln 2)).

Definition paper_bound data a b r e k y :=
  let in_sum := in_terms data a r e + paper_argument * (Rabs y + ln k) in
  in_sum + paper_logarithm data b * (Rabs y + in_sum).

Definition in_one_exp (data : format) a :=
  gamma F32 (2 * a) + paper_argument * Rmax (ln (max_finite data)) (- ln (min_normal data)).

Definition lowest_input (data : format) a := ln (min_normal data) + in_one_exp data a.

Definition highest_input data a r e k :=
  ln (max_finite data) - ln k - in_terms data a r e - in_one_exp data a.
