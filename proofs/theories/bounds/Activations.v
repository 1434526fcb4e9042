(** A computed activation of a computed z, against the exact activation of the exact z.

    The relative error of z is carried through to second order and beyond. What z lost to underflow
    is carried by the slope, which is at most 1.225 with every rounding that follows. *)

From Interval Require Import Tactic.
From Tileproof.Bounds Require Export Gates.

Lemma argument_stretched f g n z c : 0 <= n -> factor (n * roundoff f) c ->
  exists d, factor (degree g * n * roundoff f) d /\ argument g (z * c) = argument g z * d.
Proof.
  sane f. intros Hn Fc. assert (0 <= n * roundoff f) by (apply Rmult_le_pos; lra).
  destruct g; simpl; try (exists c; rewrite Rmult_1_l; split; [easy | ring]).
  destruct (factor_blend (3 * n * roundoff f) 1 (z * z * 0.044715) c (c * c * c)) as (d & Fd & E);
    [lra | clear; nra | apply factor_le with (1 := Fc); lra |
     apply factor_le with (1 := factor_mul _ _ _ _ (factor_mul _ _ _ _ Fc Fc) Fc); lra |].
  exists d. split; [easy |]. apply (f_equal (Rmult (z * sqrt (8 / PI)))) in E. lra.
Qed.

Section Logistic.
Variables (f : arithmetic) (g : activation) (n in_w steps z z' w' lost : R).
Hypothesis few_in_z : 1 <= n <= 5.
Hypothesis few_in_w : 0 <= in_w <= 9.
Hypothesis few_steps : roundoff f <= steps * roundoff f <= 0.051.
Hypothesis computed_z : approximates f n lost z z'.
Hypothesis computed_w : is_argument f g in_w z' w'.

Let w := argument g z.
Let log_error := gamma f (n + steps) + in_gate f (degree g * n + in_w) w.

(** The factor [c] of the gate, the factor of z, and the error of w, as one factor [all]. *)
Lemma gate_error c : factor (gamma f steps) c -> exists in_z e all,
  z' = z * in_z + e /\ Rabs e <= lost /\ factor (n * roundoff f) in_z /\
  factor (log_error - n * roundoff f) all /\
  Rabs (z' * (logistic w' * c) - z * in_z * (logistic w * all)) <= 1.15 * lost * (1.0001 * c).
Proof.
  sane f. intros Fc.
  destruct computed_z as (cz & e & Ez & Fz & He), computed_w as (cw & k & -> & Fw & Hk).
  assert (Nu : roundoff f <= n * roundoff f <= 5 / 256) by (clear - few_in_z H H0; nra).
  assert (Wu : 0 <= in_w * roundoff f <= 9 / 256) by (clear - few_in_w H H0; nra).
  assert (Uu : roundoff f * roundoff f <= / 65536) by (clear - H H0; nra).
  destruct (logistic_shifted (argument g z' * cw) _ _ Hk) as (s & Fs & ->).
  destruct (argument_stretched f g n z cz) as (d & Fd & Ed); [lra | easy |].
  assert (Ru : 0 <= (degree g * n + in_w) * roundoff f <= 0.1) by (destruct g; simpl; lra).
  destruct (logistic_stretched w (d * cw) (gamma f (degree g * n + in_w))) as (t & Ft & Et).
  { apply factor_growth; [| lra]. rewrite Rmult_plus_distr_r. now apply factor_mul. }
  { pose proof (growth_at_most _ _ Ru). unfold gamma. lra. }
  exists cz, e, (t * (s * c)). do 3 (split; [easy |]). split.
  - apply factor_le with (1 := factor_mul _ _ _ _ Ft (factor_mul _ _ _ _ Fs Fc)).
    assert (n * roundoff f + gamma f steps + 8 * loss f <= gamma f (n + steps));
      [| unfold log_error, in_gate; lra].
    unfold gamma. rewrite Rmult_plus_distr_r. eapply Rle_trans; [| apply growth_sum; lra].
    pose proof (growth_above (n * roundoff f)).
    assert (roundoff f * roundoff f <= n * roundoff f * (steps * roundoff f))
      by (apply Rmult_le_compat; lra). lra.
  - replace (_ - _)
      with ((z' * logistic (argument g z' * cw) -
      z * cz * logistic (argument g (z * cz) * cw)) * (s * c))
      by (rewrite Ed, (Rmult_assoc _ d); fold w; rewrite Et; ring).
    apply (factor_range (9 / 256)) in Fw; [| lra]. apply (factor_range (/ 65536)) in Fs; [| lra].
    apply factor_pos in Fc.
    apply abs_product; [| apply abs_product; apply Rabs_le; lra].
    eapply Rle_trans; [apply gated_lipschitz; lra |]. replace (z' - z * cz) with e by lra. lra.
Qed.

(** The gate has the absolute error [k]. *)
Lemma open_gate_error c k most : factor (gamma f steps) c -> 1.1502 * c + Rabs k <= 1.225 ->
  (forall in_z, factor (n * roundoff f) in_z -> Rabs (in_z * k) <= most) ->
  Rabs (z' * (logistic w' * c + k) - z * logistic w) <=
    Rabs z * (logistic w * (exp log_error - 1) + most) + 1.225 * lost.
Proof.
  intros Fc Slope Hk. destruct (gate_error c Fc) as (cz & e & all & Ez & He & Fz & Fall & Near).
  pose proof (factor_near_one _ _ (factor_mul _ _ _ _ Fall Fz)) as Hall.
  replace (log_error - n * roundoff f + n * roundoff f) with log_error in Hall by ring.
  assert (Gate : Rabs (logistic w) <= logistic w)
    by (pose proof (logistic_range w); apply Rabs_le; lra).
  replace (_ - z * logistic w) with
    (z * (logistic w * (all * cz - 1) + cz * k) +
      (z' * (logistic w' * c) - z * cz * (logistic w * all) + e * k))
    by (generalize (logistic w'); intro; rewrite Ez; ring).
  apply abs_sum; [auto using abs_product, abs_sum, Rle_refl |].
  eapply Rle_trans; [exact (abs_sum _ _ _ _ Near (abs_product _ _ _ _ He (Rle_refl _))) |].
  pose proof (Rle_trans _ _ _ (Rabs_pos _) He) as P. apply factor_pos in Fc. clear - P Slope Fc.
  nra.
Qed.

(** The gate came out as 0. *)
Lemma shut_gate_error c : factor (gamma f steps) c -> logistic w' * c <= min_normal f ->
  Rabs (z * logistic w) <= Rabs z * (logistic w * (exp log_error - 1) + min_normal f) +
    1.225 * lost.
Proof.
  sane f. intros Fc Shut. set (low := exp (- gamma f steps)).
  assert (G : 0 <= gamma f steps)
    by (pose proof (growth_above (steps * roundoff f)); unfold gamma; lra).
  assert (Low : 0 < low <= 1) by (split; [apply exp_pos | apply exp_le_1; lra]).
  destruct (gate_error low) as (cz & e & all & Ez & He & Fz & Fall & Near);
    [apply factor_exp, Rabs_le; lra |].
  assert (Nu : 0 <= n * roundoff f <= 5 / 256) by (clear - few_in_z H H0; nra).
  apply factor_le with (m := log_error), factor_near_one in Fall; [| lra].
  rewrite Rabs_minus_sym in Fall, Near.
  pose proof (factor_pos _ _ Fz). apply factor_inv, (factor_range (5 / 256)) in Fz; [| lra].
  assert (Gate : Rabs (logistic w) <= logistic w)
    by (pose proof (logistic_range w); apply Rabs_le; lra).
  assert (Small : Rabs (logistic w' * low) <= min_normal f).
  { pose proof (logistic_range w') as L. destruct Fc as [Fc _]. fold low in Fc. apply Rabs_le.
    clear - L Fc Low Shut. nra. }
  replace (z * logistic w) with (z * (logistic w * (1 - all) + logistic w' * low) +
    (z * cz * (logistic w * all) - z' * (logistic w' * low) + e * (logistic w' * low)) * / cz)
    by (generalize (logistic w'); intro; rewrite Ez; field; lra).
  apply abs_sum; [auto using abs_product, abs_sum, Rle_refl |].
  eapply Rle_trans; [apply abs_product with (1 :=
    abs_sum _ _ _ _ Near (abs_product _ _ _ _ He Small)) (b := 1.02), Rabs_le; lra |].
  pose proof (Rle_trans _ _ _ (Rabs_pos _) He) as P. clear - P Low H0 H3. nra.
Qed.

Lemma logistic_error y : gated f steps z' (logistic w') y ->
  Rabs (y - z * logistic w) <= logistic_bound f g n in_w steps z + 1.225 * lost + in_result f.
Proof.
  sane f. intros (c & Fc & [(k & e & -> & Hk & He) | [-> Shut]]).
  - replace (_ - z * logistic w) with (z' * (logistic w' * c + k) - z * logistic w + e) by ring.
    apply abs_sum; [| easy]. apply open_gate_error; [easy | apply gamma_range in Fc; lra |].
    intros cz Fz. apply (factor_range (/ 2)) in Fz; [| clear - few_in_z H H0; nra].
    eapply Rle_trans; [apply abs_product with (2 := Hk) (a := 2), Rabs_le |]; lra.
  - rewrite Rminus_0_l, Rabs_Ropp. apply Rle_trans with (1 := shut_gate_error c Fc Shut).
    assert (0 <= roundoff f * min_normal f) by (apply Rmult_le_pos; lra).
    unfold logistic_bound, in_result. fold w log_error. lra.
Qed.

Lemma tanh_error a y : g = GeluTanh -> usable f a -> 3 <= steps ->
  by_cancelling f a z' (tanh (w' / 2)) y ->
  Rabs (y - z * logistic w) <= logistic_bound f g n in_w steps z + cancellation f a z +
    1.225 * lost + in_result f.
Proof.
  sane f. pose proof (loss_small f). intros Eg Ha Three Hy. rewrite tanh_half in Hy.
  apply by_cancelling_error in Hy as (c & k & e & -> & Fc & Hk & He); [| easy |].
  2: { intros Hz%Rabs_le_inv. destruct computed_w as (c & k & -> & Fc & Hk%Rabs_le_inv). rewrite Eg.
       apply (factor_range (/ 2)) in Fc; [| clear - few_in_w H H0; nra].
       assert (C : 0 <= c <= 2) by lra. assert (K : -0.001 <= k <= 0.001) by lra.
       clear - Hz C K. unfold logistic, argument. interval. }
  apply usable_range in Ha.
  assert (Nu : 0 <= n * roundoff f <= 5 * roundoff f) by (clear - few_in_z H; nra).
  assert (Hc : 0 <= c <= 1.012) by (apply (factor_range (3 / 256)) in Fc; lra).
  replace (_ - z * logistic w) with (z' * (logistic w' * c + k * c) - z * logistic w + e) by ring.
  apply abs_sum; [| easy].
  eapply Rle_trans; [apply open_gate_error with (most := (6 + a) * roundoff f) |].
  - apply factor_le with (1 := Fc). eapply Rle_trans; [| apply growth_above; lra].
    apply Rmult_le_compat_r; lra.
  - assert (Rabs (k * c) <= 0.028 * 1.012) by (apply abs_product; [| apply Rabs_le]; lra). lra.
  - intros cz Fz. replace (cz * (k * c)) with (k * (cz * c)) by ring.
    pose proof (factor_mul _ _ _ _ Fz Fc) as F.
    apply factor_le with (m := 8 * roundoff f), factor_growth, Rabs_le_inv in F; try lra.
    pose proof (growth_at_most (8 * roundoff f) (/ 32)).
    eapply Rle_trans; [apply abs_product with (1 := Hk) (b := 1 + 9 * roundoff f), Rabs_le; lra |].
    clear - Ha H H0. nra.
  - assert (0 <= Rabs z * min_normal f) by (apply Rmult_le_pos; [apply Rabs_pos | lra]).
    unfold logistic_bound, cancellation. fold w log_error. lra.
Qed.

End Logistic.

(** * erf GELU *)

Lemma gelu_gate_error u n a z in_z in_erf c k :
  0 < u <= / 256 -> 0 <= n <= 5 -> 0 <= a * u <= / 128 ->
  factor (n * u) in_z -> factor (2 * u) in_erf -> factor (3 * u) c -> Rabs k <= (5.002 + a) * u ->
  Rabs (in_z * c * (probability (z * in_z * in_erf) + k) - probability z) <=
  u * (n * Rabs (gelu_slope z) + 4 * Rabs (probability z) + (6 + a)).
Proof.
  intros Hu Hn Ha Fz Fe Fc Hk.
  rewrite <- (exp_ln in_z), <- (exp_ln in_erf), <- (exp_ln c), <- exp_plus
    by (eapply factor_pos; eassumption).
  apply factor_ln in Fz, Fe, Fc. revert Fz Fe Fc. generalize (ln in_z) (ln in_erf) (ln c).
  intros s r t Hs Hr Ht.
  assert (S5 : Rabs s <= 5 * u) by (clear - Hs Hn Hu; nra).
  assert (Sum : Rabs (s + t) <= 8 * u) by (pose proof (Rabs_triang s t); lra).
  assert (Second : Rabs (exp (s + t) - 1 - (s + t)) <= 0.26 * u).
  { apply Rabs_le_inv in Sum. pose proof (exp_tangent (s + t)) as L.
    pose proof (exp_below (s + t)) as U.
    assert (Q : (s + t) * (s + t) <= u / 4) by (clear - Sum Hu; nra).
    apply Rabs_le. split; [lra |]. clear - Q U Sum Hu L. nra. }
  assert (First : Rabs (exp (s + t) - 1) <= 8.26 * u)
    by (apply Rabs_le_inv in Second, Sum; apply Rabs_le; lra).
  destruct (probability_stretched z s) as [Z1 Z2], (probability_stretched (z * exp s) r) as [E1 _].
  set (P := probability z) in *. set (P1 := probability (z * exp s)) in *.
  set (P2 := probability (z * exp s * exp r)) in *.
  assert (Moved : Rabs (P2 - P + k) <= 0.034)
    by (apply Rabs_le_inv in Z1, E1, Hk; apply Rabs_le; lra).
  assert (Curve : Rabs s * (0.33 * Rabs s) <= 0.04 * u)
    by (pose proof (Rabs_pos s) as Ps; clear - Ps S5 Hu; nra).
  replace (_ - P) with (s * gelu_slope z + (t + (exp (s + t) - 1 - (s + t))) * P +
    (k + (P2 - P1) + (P1 - P - s * (z * density z)) + (exp (s + t) - 1) * (P2 - P + k)))
      by (unfold gelu_slope; fold P; ring).
  eapply Rle_trans.
  - apply abs_sum; [apply abs_sum; (apply abs_product; [| apply Rle_refl]);
      [exact Hs | exact (abs_sum _ _ _ _ Ht Second)] |].
    exact (abs_sum _ _ _ _ (abs_sum _ _ _ _ (abs_sum _ _ _ _ Hk E1) Z2)
      (abs_product _ _ _ _ First Moved)).
  - assert (0 <= u * Rabs P) by (apply Rmult_le_pos; [lra | apply Rabs_pos]). lra.
Qed.

Lemma gelu_error f a n lost z z' x y : usable f a -> 0 <= n <= 5 -> approximates f n lost z z' ->
  times_constant f (/ sqrt 2) z' x -> by_cancelling f a z' (erf x) y ->
  Rabs (y - z * probability z) <= gelu_bound f a n z + 1.225 * lost + in_result f.
Proof.
  sane f. pose proof (loss_small f). intros Ha Hn (cz & ez & Ez & Fz & Hez) Hx Hy.
  apply (approximates_times _ _ _ 1 _ _ _ _ (approximates_itself f z')) in Hx
    as (ce & ee & Ex & Fe & Hee); [| split; interval].
  apply factor_le with (m := 2 * roundoff f) in Fe; [| lra].
  assert (Root : 1 <= sqrt 2 <= 1.5) by (split; interval).
  assert (Shift : Rabs (probability (x * sqrt 2) - probability (z' * ce)) <= 0.001 * roundoff f).
  { eapply Rle_trans; [apply probability_lipschitz |].
    replace (x * sqrt 2 - z' * ce) with (ee * sqrt 2) by (rewrite Ex; field; lra).
    assert (Rabs (ee * sqrt 2) <= loss f * 1.5) by (apply abs_product; [| apply Rabs_le]; lra).
    lra. }
  apply by_cancelling_error in Hy as (c & k & e & -> & Fc & Hk & He); [| easy |].
  2: { intros Hz. pose proof (probability_lipschitz 0 (z' * ce)) as L.
  rewrite probability_zero, Rminus_0_r in L.
       apply (factor_range (/ 2)) in Fe; [| lra].
       assert (Rabs (z' * ce) <= / 1024 * 2) by (apply abs_product; [| apply Rabs_le]; lra).
       apply Rabs_le_inv in L, Shift. apply Rabs_le. lra. }
  apply usable_range in Ha. pose proof (abs_sum _ _ _ _ Shift Hk) as Hk'.
  set (k' := probability (x * sqrt 2) - probability (z' * ce) + k) in *.
  replace (_ - z * probability z)
    with (z * (cz * c * (probability (z * cz * ce) + k') - probability z) +
    (z' * probability (z' * ce) - z * cz * probability (z * cz * ce) + (z' - z * cz) * k') * c + e)
      by (unfold k'; ring).
  apply abs_sum; [| easy]. apply abs_sum.
  - eapply Rle_trans; [apply abs_product; [apply Rle_refl |
      apply (gelu_gate_error (roundoff f) n a); easy || lra] |].
    unfold gelu_bound, cancellation. rewrite !Rabs_mult. lra.
  - pose proof (gelu_lipschitz ce (z * cz) z') as L. replace (z' - z * cz) with ez in * by lra.
    apply (factor_range (3 / 256)) in Fc; [| lra]. pose proof (Rabs_pos ez).
    apply Rle_trans with ((1.15 * lost + lost * 0.028) * 1.012); [| lra].
    apply abs_product; [apply abs_sum; [| apply abs_product] | apply Rabs_le]; lra.
Qed.
