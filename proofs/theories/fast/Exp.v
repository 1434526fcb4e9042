(** [decay_each] of [arithmetic/exp.rs] is within [DECAY_ERROR] of exp(-d), for |d| up to 610.

    Every floating-point operation is modelled, with the Rust's constants. The last step adds the
    low bits of [shifted] to an exponent field. It is stated by its meaning, a product with 2^k, and
    [decay_parts] shows that k is an integer and that the product is a normal number. *)

From Interval Require Import Tactic.
From Flocq Require Import Mult_error.
From Tileproof.Fast Require Export Horner.

Definition decay high low :=
  let k := fl (fl (high * - LOG2_E + TO_INTEGER) - TO_INTEGER) in
  let r := fl (fl (k * - LN_2_HIGH + - high) + fl (k * - LN_2_LOW + - low)) in
  horner F64 INVERSE_FACTORIALS r * bpow radix2 (Zfloor k).

Lemma exp_series_error r :
  Rabs r <= 0.3466 -> Rabs (horner F64 INVERSE_FACTORIALS r - exp r) <= 2 * u + 2 * u.
Proof.
  intros H. apply (abs_via (polynomial INVERSE_FACTORIALS r)).
  - eapply Rle_trans; [apply (horner_error F64 1e-60 _ r r 0.3466 0); try easy;
      [apply eta_small | linear] |].
    rewrite roundoff_64. unfold INVERSE_FACTORIALS, u. expand. interval.
  - apply Rabs_le_inv in H. cbv [polynomial INVERSE_FACTORIALS u].
    interval with (i_taylor r, i_degree 14, i_prec 62).
Qed.

Lemma ln_2_parts : Rabs (ln 2 - LN_2_HIGH - LN_2_LOW) <= 1e-24.
Proof. unfold LN_2_HIGH, LN_2_LOW. interval with (i_prec 90). Qed.

Lemma exp_reduced x k : exp x = exp (x - IZR k * ln 2) * bpow radix2 k.
Proof. rewrite bpow_exp, <- exp_plus. f_equal. simpl. ring. Qed.

Lemma exp_range r : Rabs r <= 0.3466 -> 0.707 <= exp r <= 1.415.
Proof. intros H%Rabs_le_inv. split; interval. Qed.

Lemma decay_parts high low : Rabs high <= 610 -> Rabs low <= 610 * u -> exists fraction k,
  decay high low = fraction * bpow radix2 k /\ holds F64 fraction /\ / 2 <= fraction <= 2 /\
  (-881 <= k <= 881)%Z /\
    Rabs (decay high low - exp (- (high + low))) <= 7 * u * exp (- (high + low)).
Proof.
  intros Hh Hl. unfold decay, TO_INTEGER.
  assert (Hy : Rabs (high * - LOG2_E) <= 880.1) by (unfold LOG2_E; linear).
  destruct (shift_rounds F64 6755399441055744 (high * - LOG2_E)) as (k & -> & Hk);
    [simpl; linear | simpl; lra |].
  cbv zeta. rewrite Zfloor_IZR, (exp_reduced (- (high + low)) k).
  assert (Hs : Rabs (IZR k) <= 881) by linear.
  set (a := IZR k * - LN_2_HIGH + - high). set (b := IZR k * - LN_2_LOW + - low).
  set (exact := - (high + low) - IZR k * ln 2).
  assert (Ha : Rabs a <= 0.34658) by (unfold a, LN_2_HIGH, LOG2_E in *; linear).
  assert (Hb : Rabs b <= 1e-12) by (unfold b, LN_2_LOW; linear).
  assert (He : Rabs (a + b - exact) <= 881 * 1e-24).
  { replace (a + b - exact) with (IZR k * (ln 2 - LN_2_HIGH - LN_2_LOW))
      by (unfold a, b, exact; ring).
    apply abs_product, ln_2_parts. easy. }
  clearbody a b exact. clear Hy Hk Hh Hl. pose proof (fl_near _ _ Ha). pose proof (fl_near _ _ Hb).
  assert (Hr : Rabs (fl (fl a + fl b) - (fl a + fl b)) <= u * 0.34659 + eta)
    by (apply fl_near; linear).
  set (r := fl (fl a + fl b)) in *.
  assert (Hp := exp_series_error r ltac:(linear)). assert (Hx := exp_range exact ltac:(linear)).
  assert (Hm := exp_moved exact r (0.7 * u) ltac:(linear) ltac:(linear)).
  exists (horner F64 INVERSE_FACTORIALS r), k. split; [easy |]. split; [apply nearest_held |].
  split; [clear - Hp Hx Hm; linear |]. split; [apply Rabs_le_inv in Hs; split; apply le_IZR; lra |].
  apply relative_scaled; [apply bpow_ge_0 | clear - Hp Hx Hm; linear].
Qed.

Lemma decay_held high low : Rabs high <= 610 -> Rabs low <= 610 * u -> holds F64 (decay high low).
Proof.
  intros Hh Hl. destruct (decay_parts _ _ Hh Hl) as (f & k & -> & Hf & Hr & Hk & _).
  apply mult_bpow_exact_FLT; [exact Hf |].
  assert (0 <= mag radix2 f)%Z by (apply mag_ge_bpow; rewrite Rabs_pos_eq; simpl; lra).
  change (least_exponent F64 + precision F64)%Z with (-1021)%Z. lia.
Qed.

(** The low part of a double-double is at most u of the high part. *)
Theorem decay_error high low : Rabs high <= 610 -> Rabs low <= u * Rabs high ->
  Rabs (decay high low - exp (- (high + low))) <= DECAY_ERROR * exp (- (high + low)).
Proof.
  intros Hh Hl.
  destruct (decay_parts high low Hh) as (_ & _ & _ & _ & _ & _ & H); [unfold u in *; lra |].
  pose proof (exp_pos (- (high + low))). unfold DECAY_ERROR, u in *. lra.
Qed.

Example decay_error_example :
  Rabs (decay 610 u - exp (- (610 + u))) <= DECAY_ERROR * exp (- (610 + u)).
Proof. apply decay_error; rewrite !Rabs_pos_eq; unfold u; lra. Qed.
