(** The bounds of [rows.rs], as real numbers. [OperatorSamples.v] compares the two.

    [a] and [b] are the errors of exp and log in ULP, and a line has [k] inputs. [in_sum] bounds the
    error in the logarithm of its sum. It is [in_row_sum], or more if the sum may drift. *)

From Tileproof.Bounds Require Export ScanFormulas.

(** From here on, exp (- distance) is below half the smallest normal number. *)
Definition vanishing_distance t := match t with F16 => 11 | F64 => 710 | _ => 89 end.

Definition in_levels f a order k := IZR (depth order k) * gamma f (2 * a + 2).

Definition most_in_levels := 16.

Definition in_row_sum f a order k := in_levels f a order k + gamma f 3 * ln (IZR k).

Definition logarithm_bound f b k in_sum y :=
  let in_log := in_sum + gamma f (2 * b + 2) * (ln (IZR k) + in_sum) in
  in_log + gamma f 4 * (Rabs y + in_log).

Definition in_probability (t : format) a in_sum distance :=
  in_sum + gamma t (4 * a + 8) + gamma t 3 * Rmin distance (vanishing_distance t).

Definition probability_bound (t : format) a in_sum y distance :=
  let share := growth (in_probability t a in_sum distance) in
  y * share + 6 * min_normal t * (1 + share).
