(** The bounds of [gradient.rs], as real numbers. [OperatorSamples.v] compares the two.

    [a] and [b] are the errors of exp and log in ULP, and a line has [k] inputs. *)

From Tileproof.Bounds Require Export RowFormulas.

Definition in_recomputed (t : format) a order k :=
  2 * in_levels t a order k + gamma t 3 * (ln (IZR k) + vanishing_distance t) +
  gamma t (2 * a + 8).

Definition recomputed_share t a order k := growth (in_recomputed t a order k).

Definition gradient_underflow (t : format) a order k gradients :=
  min_normal t * (4 * gradients + 6 * IZR k) * (1 + recomputed_share t a order k).

(** The error of a forward result [y], as [storage] holds it. *)
Definition in_saved f a b order k storage y :=
  let forward := scan_bound f a b order k y in
  forward + roundoff storage * (Rabs y + forward) + min_normal storage.

Definition stretch f order k := (1 + gamma f (IZR (depth order k))) * (1 + gamma f 3).

Definition in_saved_term f a b order k storage y ln_g :=
  let saved := in_saved f a b order k storage y in
  stretch f order k * (saved + gamma f (2 * b + 1) * Rabs ln_g + gamma f 3 * (Rabs y + saved)).

Definition in_saved_sum f a b order k x ln_sum :=
  let size := Rabs x + Rabs ln_sum in
  let in_scan := scan_bound f a b order k size in
  in_scan + gamma f 3 * (size + in_scan) + gamma f (2 * a + 2).
