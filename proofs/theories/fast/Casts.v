(** The rounding test, and [to_odd] of [arithmetic/rounding.rs].

    [cast] is the conversion to an output format, with ±2^(emax + 1) standing for the infinities.
    That [Format::round] is this conversion is not shown here. Nor is the sign of a zero result.
    [to_odd] works on bits, and is stated by their meaning: subtracting one gives the next number
    towards zero, and setting the last bit gives the next one away from it if the mantissa is
    even. *)

From Flocq Require Import Round_odd.
From Tileproof.Fast Require Export Operations.

Definition cast t x :=
  let infinity := bpow radix2 (max_exponent t + 1) in
    Rmax (- infinity) (Rmin infinity (nearest t x)).

Lemma cast_le t x y : x <= y -> cast t x <= cast t y.
Proof. intros. now apply Rle_max_compat_l, Rle_min_compat_l, nearest_le. Qed.

Theorem rounding_test t lower y upper :
  lower <= y <= upper -> cast t lower = cast t upper -> cast t y = cast t upper.
Proof. intros [L%(cast_le t) U%(cast_le t)] E. lra. Qed.

(** Both ends overflow, though they round to different numbers. *)
Example rounding_test_example : cast F16 100000 = cast F16 (bpow radix2 17).
Proof.
  apply (rounding_test F16 (bpow radix2 16)); [simpl; lra |]. unfold cast.
  rewrite !nearest_exact by now apply generic_format_bpow. rewrite !Rmin_left; simpl; lra.
Qed.

Notation above := (succ radix2 (exponents F64)).
Notation beneath := (pred radix2 (exponents F64)).

Definition with_last_bit size :=
  if Z.even (Zfloor (scaled_mantissa radix2 (exponents F64) size)) then above size else size.

Definition size_to_odd high low :=
  if Req_EM_T low 0 then high else with_last_bit (if Rlt_dec low 0 then beneath high else high).

Definition to_odd high low :=
  if Rlt_dec (high + low) 0 then - size_to_odd (- high) (- low) else size_to_odd high low.

Lemma with_last_bit_is_odd a x : holds F64 a -> 0 <= a -> a < x < above a ->
  with_last_bit a = round radix2 (exponents F64) Zrnd_odd x.
Proof.
  intros Ha Hp Hx. pose proof (exponents_valid F64) as V.
  assert (D : round radix2 (exponents F64) Zfloor x = a) by (apply round_DN_eq; auto; lra).
  assert (U : round radix2 (exponents F64) Zceil x = above a).
  { apply round_UP_eq; [easy | now apply generic_format_succ | rewrite pred_succ by easy; lra]. }
  assert (M : Zfloor (scaled_mantissa radix2 (exponents F64) a) =
    Zfloor (scaled_mantissa radix2 (exponents F64) x)).
  { destruct Hp as [Hp | <-];
      [rewrite <- D in Hp |- *; now rewrite scaled_mantissa_DN, Zfloor_IZR |].
    rewrite scaled_mantissa_0, Zfloor_IZR. symmetry. exact (eq_0_F2R _ _ _ D). }
  unfold with_last_bit, round, Zrnd_odd in *. rewrite M.
  destruct Req_EM_T as [E | _]; [| now destruct Z.even].
  unfold F2R in D. cbn [Fnum Fexp] in D. rewrite <- E, scaled_mantissa_mult_bpow in D. lra.
Qed.

Lemma odd_is_harmless t x :
  t <> F64 -> nearest t (round radix2 (exponents F64) Zrnd_odd x) = nearest t x.
Proof.
  intros Ht. apply round_N_odd; try apply exponents_valid; try reflexivity;
    try (apply exists_NE_FLT; right; now destruct t).
  intros e. unfold exponents, FLT_exp, least_exponent.
  destruct t; try easy; cbn [max_exponent precision]; lia.
Qed.

Lemma size_to_odd_rounds t high low : t <> F64 -> holds F64 high -> 0 <= high + low ->
  beneath high < high + low < above high ->
    nearest t (size_to_odd high low) = nearest t (high + low).
Proof.
  intros Ht Hh Hp Hx. pose proof (exponents_valid F64) as V. unfold size_to_odd.
  destruct Req_EM_T as [-> | N]; [now rewrite Rplus_0_r |].
  rewrite <- (odd_is_harmless t (high + low) Ht).
  f_equal. destruct Rlt_dec; apply with_last_bit_is_odd; try easy; try lra.
  - now apply generic_format_pred.
  - apply pred_ge_0; auto. lra.
  - rewrite succ_pred by easy. lra.
  - apply Rnot_lt_le. intros L.
    apply (succ_le_lt radix2 (exponents F64)) in L; auto using generic_format_0. lra.
Qed.

(** [high] may be either neighbour of the value, so it may have been rounded in any direction. *)
Theorem to_odd_rounds t high low :
  t <> F64 -> holds F64 high -> beneath high < high + low < above high ->
  nearest t (to_odd high low) = nearest t (high + low).
Proof.
  intros Ht Hh Hx. unfold to_odd. destruct Rlt_dec; [| apply size_to_odd_rounds; auto; lra].
  replace (high + low) with (- (- high + - low)) by ring. unfold nearest. rewrite !round_NE_opp.
  f_equal.
  apply size_to_odd_rounds;
    [easy | now apply generic_format_opp | lra | rewrite pred_opp, succ_opp; lra].
Qed.

(** Just above a tie. *)
Example to_odd_rounds_example :
  let low := ulp radix2 (exponents F64) 2049 / 4 in
    nearest F16 (to_odd 2049 low) = nearest F16 (2049 + low).
Proof.
  apply to_odd_rounds; [easy | apply integer_held, Rabs_lt; simpl; lra |].
  pose proof (pred_le_id radix2 (exponents F64) 2049). rewrite succ_eq_pos by lra.
  assert (0 < ulp radix2 (exponents F64) 2049) by (rewrite ulp_neq_0 by lra; apply bpow_gt_0). lra.
Qed.
