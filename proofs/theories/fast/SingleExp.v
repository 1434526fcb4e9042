(** [lifted_decay] of [arithmetic/single.rs], in binary32, is within 7v + 0.05v·d of LIFT·exp(-d).

    As in [Exp.v], the last step is stated by its meaning, a product with LIFT·2^k. *)

From Interval Require Import Tactic.
From Tileproof.Fast Require Export Exp.

Notation fl32 := (nearest F32).

Definition V := / 16777216.

Lemma fl32_near x most : Rabs x <= most -> Rabs (fl32 x - x) <= V * most + 1e-37.
Proof.
  intros H. apply Rle_trans with (1 := nearest_near F32 _ _ H), Rplus_le_compat_l. simpl. lra.
Qed.

Definition lifted_decay d :=
  let k := fl32 (fl32 (d * - SINGLE_LOG2_E + SINGLE_TO_INTEGER) - SINGLE_TO_INTEGER) in
  horner F32 SINGLE_INVERSE_FACTORIALS (fl32 (k * - SINGLE_LN_2 + - d)) *
    (LIFT * bpow radix2 (Zfloor k)).

Lemma single_series_error r : Rabs r <= 0.3466 ->
  Rabs (horner F32 SINGLE_INVERSE_FACTORIALS r - exp r) <= 2 * V + 2.2 * V.
Proof.
  intros H. apply (abs_via (polynomial SINGLE_INVERSE_FACTORIALS r)).
  - eapply Rle_trans; [apply (horner_error F32 1e-37 _ r r 0.3466 0); try easy;
      [simpl; lra | linear] |].
    change (roundoff F32) with V. unfold SINGLE_INVERSE_FACTORIALS, V. expand. interval.
  - apply Rabs_le_inv in H. cbv [polynomial SINGLE_INVERSE_FACTORIALS V].
    interval with (i_taylor r, i_degree 9).
Qed.

(** The range has room for an argument that was rounded up. *)
Theorem lifted_decay_error d : 0 <= d <= 101 ->
  Rabs (lifted_decay d - LIFT * exp (- d)) <= (7 + 0.05 * d) * V * (LIFT * exp (- d)).
Proof.
  intros Hd. unfold lifted_decay, SINGLE_TO_INTEGER.
  assert (Hy : Rabs (d * - SINGLE_LOG2_E) <= 146) by (unfold SINGLE_LOG2_E; linear).
  destruct (shift_rounds F32 12582936 (d * - SINGLE_LOG2_E)) as (k & -> & Hk);
    [simpl; linear | simpl; lra |].
  cbv zeta. rewrite Zfloor_IZR, (exp_reduced (- d) k).
  set (a := IZR k * - SINGLE_LN_2 + - d). set (exact := - d - IZR k * ln 2).
  assert (Ha : Rabs a <= 0.34658) by (unfold a, SINGLE_LN_2, SINGLE_LOG2_E in *; linear).
  assert (He : Rabs (a - exact) <= (1.443 * d + 0.5) * (0.033 * V)).
  { replace (a - exact) with (IZR k * (ln 2 - SINGLE_LN_2)) by (unfold a, exact; ring).
    apply abs_product;
      [unfold SINGLE_LOG2_E in *; linear | clear; unfold SINGLE_LN_2, V; interval]. }
  clearbody a exact. clear Hy Hk. pose proof (fl32_near _ _ Ha) as Hr. unfold V in He, Hr.
  assert (Hp := single_series_error (fl32 a) ltac:(linear)).
  assert (Hx := exp_range exact ltac:(linear)).
  assert (Hm := exp_moved exact (fl32 a) ((0.4 + 0.048 * d) * V) ltac:(unfold V;
    linear) ltac:(unfold V; lra)).
  replace (LIFT * (exp exact * bpow radix2 k)) with (exp exact * (LIFT * bpow radix2 k)) by ring.
  apply relative_scaled; [pose proof (bpow_ge_0 radix2 k); unfold LIFT; lra |].
  assert (0 <= d * exp exact) by (apply Rmult_le_pos; lra). clear Ha He Hr. unfold V in *. linear.
Qed.

Example lifted_decay_error_example :
  Rabs (lifted_decay 100 - LIFT * exp (- (100))) <= (7 + 0.05 * 100) * V * (LIFT * exp (- (100))).
Proof. apply lifted_decay_error. lra. Qed.
