(** The four IEEE 754 formats, in Flocq, meet the model of [Arithmetic.v].

    Rounding is to nearest, ties to even, with subnormals. Flocq's format has no largest number, so
    [nearest] is the IEEE result wherever that is finite, and is beyond [max_finite] elsewhere. *)

From Flocq Require Import Relative.
From Tileproof.Bounds Require Export Arithmetic.

Inductive format := F16 | BF16 | F32 | F64.

Definition precision t := match t with F16 => 11 | BF16 => 8 | F32 => 24 | F64 => 53 end%Z.
Definition max_exponent t := match t with F16 => 15 | BF16 | F32 => 127 | F64 => 1023 end%Z.
Definition least_exponent t := (2 - max_exponent t - precision t)%Z.
Definition exponents t := FLT_exp (least_exponent t) (precision t).
Definition holds t := generic_format radix2 (exponents t).
Definition nearest t := round radix2 (exponents t) ZnearestE.
Definition max_finite t := bpow radix2 (max_exponent t) * (2 - 2 * bpow radix2 (- precision t)).

Global Instance precision_positive t : Prec_gt_0 (precision t).
Proof. now destruct t. Qed.

Global Instance exponents_valid t : Valid_exp (exponents t).
Proof. apply FLT_exp_valid, precision_positive. Qed.

(** Some hosts and devices flush subnormals, in the types with f32's range or more. *)
Definition lost t := bpow radix2 match t with F16 => -25 | _ => 1 - max_exponent t end.
Arguments lost !t /.

Lemma formats_are_sane t :
  let u := bpow radix2 (- precision t) in let eta := bpow radix2 (1 - max_exponent t) in
  0 < u <= / 256 /\ 0 <= lost t <= eta /\ eta <= u / 8 /\ u * eta <= lost t <= u * u / 8.
Proof. destruct t; simpl; lra. Qed.

Definition ieee t := Build_arithmetic _ _ _ (formats_are_sane t).
Coercion ieee : format >-> arithmetic.

Lemma flocq_roundoff (t : format) : u_ro radix2 (precision t) = roundoff t.
Proof. destruct t; unfold u_ro; simpl; lra. Qed.

Lemma flocq_min_normal (t : format) : bpow radix2 (least_exponent t + precision t - 1) =
  min_normal t.
Proof. now destruct t. Qed.

Lemma least_step (t : format) : bpow radix2 (least_exponent t) = 2 * roundoff t * min_normal t.
Proof. destruct t; simpl; lra. Qed.

Lemma subnormal_ulp (t : format) x : Rabs x < min_normal t ->
  ulp radix2 (exponents t) x = 2 * roundoff t * min_normal t.
Proof.
  rewrite <- least_step, <- flocq_min_normal. intros H.
  apply ulp_FLT_small; [apply precision_positive |].
  apply Rlt_le_trans with (1 := H), bpow_le. lia.
Qed.

Theorem nearest_rounds (t : format) x : rounds t x (nearest t x).
Proof.
  sane t. destruct (Rlt_le_dec (Rabs x) (min_normal t)) as [Hx | Hx].
  - right. pose proof (error_le_half_ulp radix2 (exponents t) (fun n => negb (Z.even n)) x) as He.
    rewrite subnormal_ulp in He by easy. fold (nearest t x) in He.
    split; [easy |]. split; [lra |].
    destruct (Req_dec (nearest t x) 0) as [| Hn]; [now left | right].
    assert (Hb : bpow radix2 (least_exponent t) <= Rabs (nearest t x)).
    { apply (generic_format_ge_bpow radix2 (exponents t));
        [intro; apply Z.le_max_r | now apply Rabs_pos_lt |].
      apply generic_format_abs, generic_format_round; auto with typeclass_instances. }
    rewrite least_step in Hb. lra.
  - left. unfold nearest, exponents. rewrite round_FLT_FLX by now rewrite flocq_min_normal.
    destruct (relative_error_N_FLX'_ex radix2 (precision t) (precision_positive t) (fun n =>
      negb (Z.even n)) x) as (e & He & ->).
    exists (1 + e). rewrite <- flocq_roundoff. now replace (1 + e - 1) with e by ring.
Qed.

Example nearest_rounds_example : rounds F32 (1 / 3) (nearest F32 (1 / 3)).
Proof. apply nearest_rounds. Qed.

Theorem flushing_rounds (t : format) x : t <> F16 -> Rabs x < min_normal t -> rounds t x 0.
Proof.
  intros Ht Hx. right. rewrite Rminus_0_l, Rabs_Ropp.
  replace (loss t) with (min_normal t) by now destruct t. lra.
Qed.

Example flushing_rounds_example : rounds F32 1e-40 0.
Proof. apply flushing_rounds; [easy | rewrite Rabs_pos_eq; simpl; lra]. Qed.

(** An error of so many ULP of the exact result, as Flocq defines them. *)
Theorem ulps_are_accurate (t : format) ulps x r : 0 <= ulps ->
  Rabs (r - x) <= ulps * ulp radix2 (exponents t) x -> (x = 0 -> r = 0) -> accurate t ulps x r.
Proof.
  sane t. intros Hu Hr Hz. destruct (Req_dec x 0) as [E | Hn].
  { rewrite (Hz E), E. now apply accurate_exactly. }
  destruct (Rlt_le_dec (Rabs x) (min_normal t)) as [Hx | Hx].
  - right; left. rewrite subnormal_ulp in Hr by easy. apply Rabs_pos_lt in Hn. lra.
  - left. apply relative_as_factor; [nra |]. rewrite <- flocq_min_normal in Hx.
    apply ulp_FLT_le in Hx. fold (exponents t) in Hx.
    replace (bpow radix2 (1 - precision t)) with (2 * roundoff t) in Hx by (destruct t; simpl; lra).
    nra.
Qed.

Example ulps_are_accurate_example : accurate F32 (/ 2) (exp 1) (nearest F32 (exp 1)).
Proof.
  apply ulps_are_accurate; [lra | apply error_le_half_ulp, exponents_valid |].
  pose proof (exp_pos 1). lra.
Qed.

(** The audits' test. An overflow to infinity keeps the order too. *)
Theorem final_cast t y bound v : Rabs (v - y) <= bound ->
  nearest t (y - bound) <= nearest t v <= nearest t (y + bound).
Proof. intros H%Rabs_le_inv. split; apply round_le; auto with typeclass_instances; lra. Qed.

Example final_cast_example : nearest F16 (1 - 0.25) <= nearest F16 1.1 <= nearest F16 (1 + 0.25).
Proof. apply final_cast, Rabs_le. lra. Qed.

(** Correctly rounded functions, which the examples use. *)
Lemma nearest_accurate (t : format) ulps x : / 2 <= ulps -> accurate t ulps x (nearest t x).
Proof.
  intros. apply ulps_are_accurate; [lra | | intros ->; apply round_0;
    auto with typeclass_instances].
  eapply Rle_trans; [apply error_le_half_ulp, exponents_valid |].
  apply Rmult_le_compat_r; [apply ulp_ge_0 | easy].
Qed.

Lemma nearest_exp (t : format) ulps x : / 2 <= ulps -> accurate_exp t ulps x (nearest t (exp x)).
Proof.
  split; [apply (rounds_nonneg t (exp x)); [apply nearest_rounds | left; apply exp_pos] |].
  left. now apply nearest_accurate.
Qed.

Lemma two_ulps_are_usable (t : format) : usable t 2.
Proof. sane t. split; lra. Qed.
