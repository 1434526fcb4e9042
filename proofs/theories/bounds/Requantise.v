(** Epilogues of an exact integer sum: back to int8, and with a float bias.

    No scale, and no product of the factors of z, underflows. Every later step may. *)

From Tileproof.Bounds Require Export Epilogue Steps RequantiseFormulas.

Definition scales_normally (t : format) := scaled (without_underflow t) true (rounds_scales t) true.

Lemma in_scaling_range (t : format) :
  3 <= in_scaling t <= 5 /\ 3 * roundoff t <= in_scaling t * roundoff t <= 5 * roundoff t.
Proof. sane t. unfold in_scaling. destruct rounds_scales; lra. Qed.

Lemma scaling_factor (t : format) sum scale token z : scales_normally t sum scale token z ->
  exists c, factor (in_scaling t * roundoff t) c /\ z = IZR sum * scale * token * c.
Proof.
  intros (c & e & -> & Hc & He%Rabs_le_inv)%scaling_error. exists c.
  unfold lost_in_z in He. change (loss _) with 0 in He. split; [| lra].
  apply factor_le with (1 := Hc). change (roundoff (without_underflow t)) with (roundoff t).
  unfold in_scaling. destruct rounds_scales; cbn [count_if]; lra.
Qed.

Lemma rounded_product (t : format) sum scale : 1 <= Rabs (IZR sum * scale) ->
  scales_normally t sum scale 1 (nearest t (IZR sum * scale)).
Proof.
  sane t. exists (IZR sum), scale, 1, (nearest t (IZR sum * scale)). unfold step.
  split; [apply rounds_exactly |].
  do 2 (split; [destruct rounds_scales; auto using rounds_exactly |]). left.
  rewrite Rmult_1_r. split; [| apply rounds_exactly].
  destruct (nearest_rounds t (IZR sum * scale)); [now left | lra].
Qed.

(** * Back to int8 *)

Definition to_int8 z := Z.max (-128) (Z.min 127 (ZnearestE z)).

(** The audits' test of an integer. *)
Theorem integer_cast z bound v : Rabs (v - z) <= bound ->
  (to_int8 (z - bound) <= to_int8 v <= to_int8 (z + bound))%Z.
Proof.
  intros H%Rabs_le_inv. unfold to_int8.
  split; apply Z.max_le_compat_l, Z.min_le_compat_l, Zrnd_le; auto with typeclass_instances; lra.
Qed.

Example integer_cast_example : (to_int8 (2.4 - 0.25) <= to_int8 2.6 <= to_int8 (2.4 + 0.25))%Z.
Proof. apply integer_cast, Rabs_le. lra. Qed.

Theorem requantised_error (t : format) sum scale token v : scales_normally t sum scale token v ->
  let z := IZR sum * scale * token in Rabs (v - z) <= requantised_bound t z.
Proof.
  sane t. intros (c & Hc & ->)%scaling_factor z. fold z. pose proof (in_scaling_range t).
  replace (z * c - z) with ((c - 1) * z) by ring. apply abs_product, Rle_refl.
  apply factor_growth; [easy | lra].
Qed.

Example requantised_error_example :
  Rabs (nearest F32 (300 * 0.01) - 300 * 0.01 * 1) <= requantised_bound F32 (300 * 0.01 * 1).
Proof. apply requantised_error, rounded_product. rewrite Rabs_pos_eq; lra. Qed.

(** * A float bias *)

Lemma activation_slope g x y : Rabs (activate g y - activate g x) <= 1.15 * Rabs (y - x).
Proof.
  pose proof (gated_lipschitz g 1 ltac:(lra) x y) as Gated.
  pose proof (gelu_lipschitz 1 x y) as Erf.
  rewrite !Rmult_1_r in Gated, Erf. destruct g; try easy; clear; simpl; by_cases; lra.
Qed.

Lemma logistic_below w : 0 <= logistic w <= exp (- Rmax (- w) 0).
Proof.
  split; [left; apply logistic_range |]. rewrite logistic_by_halves.
  replace (- Rmax (- w) 0) with (Rmin w 0) by (by_cases; lra).
  pose proof (exp_pos (- Rabs w)). pose proof (exp_pos (Rmin w 0)). apply quotient_le; nra.
Qed.

Lemma in_gate_below f r w : 0 <= gamma f r <= / 16 ->
  in_gate f r w <= gamma f r * (Rmax (- w) 0 + 0.3).
Proof. intros. apply Rmult_le_compat_l, Rplus_le_compat_l, quotient_le; lra. Qed.

(** The gate shrinks faster than its error grows. *)
Lemma logistic_bound_below f a g z : usable f a ->
  logistic_bound f g 1 (in_argument g + 2) (7 + 3 * a) z <= (58 + 7 * a) * roundoff f * Rabs z.
Proof.
  sane f. intros Ha%usable_range. unfold logistic_bound. rewrite (Rmult_comm _ (Rabs z)).
  apply Rmult_le_compat_l; [apply Rabs_pos |]. set (w := argument g z). set (r := _ + (_ + 2)).
  assert (Hr : 0 <= r * roundoff f <= 12 * roundoff f) by (unfold r; destruct g; simpl; lra).
  pose proof (gamma_small f r ltac:(lra)) as Slope.
  pose proof (gamma_small f (1 + (7 + 3 * a)) ltac:(lra)) as Steps.
  pose proof (in_gate_below f r w ltac:(lra)) as Gate. pose proof (logistic_below w) as Below.
  pose proof (Rmax_r (- w) 0) as Depth. set (d := Rmax (- w) 0) in *. set (e := gamma f r) in *.
  set (l := gamma f (1 + (7 + 3 * a)) + 0.3 * e).
  assert (Hl : 0 <= l <= 0.1) by (unfold l; lra). pose proof (Rmult_le_pos e d ltac:(lra) Depth).
  assert (Power : 1 <= exp l <= 1 + 10 / 9 * l).
  { pose proof (exp_growth l). pose proof (growth_at_most l 0.1). split; [apply exp_from_1 |]; lra.
    }
  assert (Hd : 0 < exp (- d) <= 1) by (split; [apply exp_pos | apply exp_le_1; lra]).
  enough (logistic w * (exp (gamma f (1 + (7 + 3 * a)) + in_gate f r w) - 1) <=
    10 / 9 * l + 1.2 * e)
    by (unfold l in *; lra).
  apply Rle_trans with (logistic w * (exp (l + e * d) - 1));
    [apply Rmult_le_compat_l, Rplus_le_compat_r, exp_le; unfold l; lra |].
  apply Rle_trans with (exp (- d) * (exp (l + e * d) - 1));
    [pose proof (exp_from_1 (l + e * d)); apply Rmult_le_compat_r; lra |].
  replace (exp (- d) * _) with (exp l * exp ((1 - e) * - d) - exp (- d))
    by (rewrite Rmult_minus_distr_l, Rmult_1_r, <- !exp_plus; do 2 f_equal; ring).
  assert (exp l * exp ((1 - e) * - d) <= exp l * (exp (- d) + e)).
  { apply Rmult_le_compat_l; [lra |]. pose proof (exp_concave_power (1 - e) (- d)).
    pose proof (Rmult_le_pos e (exp (- d))). lra. }
  assert ((exp l - 1) * exp (- d) <= (exp l - 1) * 1) by (apply Rmult_le_compat_l; lra).
  assert (exp l * e <= 1.2 * e) by (apply Rmult_le_compat_r; lra). lra.
Qed.

Lemma activation_error f a g z y : usable f a -> usual_activation f a g z y ->
  Rabs (y - activate g z) <= in_activation f a (Rabs z).
Proof.
  sane f. intros Ha Hy. pose proof (usable_range _ _ Ha). pose proof (proj1 Ha).
  pose proof (Rabs_pos z) as Pz. pose proof (Rmult_le_pos _ _ (Rlt_le _ _ H) Pz) as Uz.
  pose proof (Rmult_le_pos a _ ltac:(lra) Uz). pose proof (logistic_bound_below f a g z Ha).
  assert (Hz : approximates f 1 0 z z)
    by (apply approximates_le with (1 := approximates_itself f z); lra).
  assert (Hw : 0 <= in_argument g + 2 <= 9) by (destruct g; simpl; lra).
  assert (Steps : roundoff f <= (7 + 3 * a) * roundoff f <= 0.051) by lra.
  assert (Hn : 1 <= 1 <= 5) by lra. unfold in_activation.
  pose proof (fun w Hx => logistic_error f g 1 _ _ z z w _ Hn Hw Steps Hz Hx y) as Logistic.
  destruct g; cbn [usual_activation] in Hy.
  1, 2: subst y; rewrite Rminus_diag_eq, Rabs_R0 by easy; lra.
  { destruct Hy as (x & Hx & Hy).
    apply Rle_trans with (1 :=
      gelu_error f a 0 _ z z x y Ha ltac:(lra) (approximates_itself f z) Hx Hy).
    pose proof (activation_slope Gelu 0 z) as Size. simpl in Size.
    rewrite Rmult_0_l, !Rminus_0_r in Size. apply (Rmult_le_compat_l (roundoff f)) in Size; [| lra].
    unfold gelu_bound, cancellation, in_result. lra. }
  all: destruct Hy as (w & Hx & Hy); rewrite <- !or_assoc in Hy; destruct Hy as [Hy | [Eg Hy]];
    try discriminate.
  2: eapply Rle_trans; [apply (tanh_error f GeluTanh 1 _ _ z z w _ Hn Hw Steps Hz Hx a);
    easy || lra |
    unfold cancellation, in_result; lra].
  all: eapply Rle_trans; [apply (Logistic w Hx), usual_gated; tauto | unfold in_result; lra].
Qed.

Lemma biased_error (t : format) z c bias held v : factor (in_scaling t * roundoff t) c ->
  rounds t bias held -> rounds t (z * c + held) v -> Rabs (v - (z + bias)) <= in_biased t z bias.
Proof.
  sane t. intros Hc (d & e & -> & Fd & _ & He & _)%rounds_split
    (r & k & -> & Fr & Hr & Hk & _)%(step_split t true).
  pose proof (in_scaling_range t). cbn [count_if] in Fr.
  replace (_ - _) with ((c * r - 1) * z + (d * r - 1) * bias + (e * r + k)) by ring.
  apply abs_sum; [apply abs_sum; apply abs_product, Rle_refl |].
  - apply factor_growth; [apply factor_le with (1 := factor_mul _ _ _ _ Hc Fr) |]; lra.
  - apply factor_growth; [apply factor_le with (1 := factor_mul _ _ _ _ Fd Fr) |]; lra.
  - pose proof (abs_sum _ _ _ _ (abs_product _ _ _ _ He Hr) Hk). lra.
Qed.

Theorem float_bias_error (t : format) a g sum scale token bias product held v y : usable t a ->
  scales_normally t sum scale token product -> rounds t bias held -> rounds t (product + held) v ->
  usual_activation t a g v y ->
  let z := IZR sum * scale * token in
  Rabs (y - activate g (z + bias)) <= float_bias_bound t a g z bias.
Proof.
  sane t. intros Ha (c & Hc & ->)%scaling_factor Hb Hv Hy z.
  apply (biased_error t z c bias held v Hc Hb) in Hv.
  assert (Smooth : Rabs (y - activate g (z + bias)) <=
    1.25 * in_biased t z bias + in_activation t a (Rabs (z + bias) + in_biased t z bias)).
  { apply Rle_trans with (1 := abs_via _ _ _ _ _ (activation_error _ _ _ _ _ Ha Hy)
      (activation_slope g (z + bias) v)).
    pose proof (Rabs_triang_inv v (z + bias)). pose proof (Rabs_pos (v - (z + bias))).
    apply usable_range in Ha.
    assert (in_activation t a (Rabs v) <= in_activation t a (Rabs (z + bias) + in_biased t z bias))
      by (apply Rplus_le_compat_r, Rmult_le_compat_l; lra).
    lra. }
  destruct g; try easy; cbn [usual_activation] in Hy; subst y; apply Rle_trans with (2 := Hv);
    clear;
    simpl; by_cases; lra.
Qed.

Lemma rounded_silu (t : format) z : exists y, usual_activation t 2 Silu z y.
Proof.
  sane t. destruct (rounded_forms t z z) as [[y Hy] _]. exists y, z. split; [| now left].
  apply approximates_le with (1 := approximates_itself t z); cbn [in_argument]; lra.
Qed.

Example float_bias_error_example : exists y,
  usual_activation F32 2 Silu (nearest F32 (nearest F32 (300 * 0.01) + nearest F32 (-3.1))) y /\
  Rabs (y - activate Silu (300 * 0.01 * 1 + -3.1)) <=
    float_bias_bound F32 2 Silu (300 * 0.01 * 1) (-3.1).
Proof.
  edestruct rounded_silu as [y Hy]. exists y. split; [exact Hy |].
  eapply float_bias_error; [apply two_ulps_are_usable | apply rounded_product |
    apply nearest_rounds | apply nearest_rounds | exact Hy].
  rewrite Rabs_pos_eq; lra.
Qed.
