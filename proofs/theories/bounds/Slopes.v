(** How the exact activations respond to a change in their input. Nothing here rounds.

    Each fact is a bound on a derivative over all the reals: by [interval] near zero, and by
    exp's growth beyond. *)

From Coquelicot Require Import Coquelicot.
From Interval Require Import Tactic.
From Tileproof.Bounds Require Export EpilogueFormulas.

Lemma mean_value (f f' : R -> R) : (forall x, is_derive f x (f' x)) ->
  forall a b, exists c, Rmin a b <= c <= Rmax a b /\ f b - f a = f' c * (b - a).
Proof.
  intros D a b. apply MVT_gen; [easy |]. intros x _.
  apply continuity_pt_filterlim, (ex_derive_continuous f). eexists. apply D.
Qed.

Lemma lipschitz (f f' : R -> R) most : (forall x, is_derive f x (f' x)) ->
  (forall x, Rabs (f' x) <= most) ->
  forall a b, Rabs (f b - f a) <= most * Rabs (b - a).
Proof.
  intros D B a b. destruct (mean_value f f' D a b) as (c & _ & ->).
  apply abs_product; auto using Rle_refl.
Qed.

Lemma exp_outgrows_cubes x : 0 <= x -> (1 + x / 3) ^ 3 <= exp x.
Proof.
  intros. replace (exp x) with (exp (x / 3) ^ 3)
    by (simpl; rewrite Rmult_1_r, <- !exp_plus; f_equal; lra).
  apply pow_incr. split; [lra | apply exp_tangent].
Qed.

(** * The logistic function *)

Lemma logistic_range w : 0 < logistic w < 1.
Proof.
  pose proof (exp_pos (- w)).
  assert (logistic w * (1 + exp (- w)) = 1) by (unfold logistic; field; lra). nra.
Qed.

Lemma logistic_opp w : logistic (- w) = 1 - logistic w.
Proof. unfold logistic. rewrite Ropp_involutive, exp_Ropp. pose proof (exp_pos w). field. lra. Qed.

Lemma logistic_by_halves w : logistic w = exp (Rmin w 0) / (1 + exp (- Rabs w)).
Proof.
  unfold logistic. destruct (Rle_dec 0 w); [now rewrite Rmin_right, Rabs_pos_eq, exp_0 |].
  rewrite Rmin_left, Rabs_left, Ropp_involutive, exp_Ropp by lra. pose proof (exp_pos w). field.
  lra.
Qed.

Lemma tanh_half w : tanh (w / 2) = 2 * logistic w - 1.
Proof.
  unfold tanh, sinh, cosh, logistic. replace (- w) with (- (w / 2) + - (w / 2)) by lra.
  rewrite exp_plus, !exp_Ropp. pose proof (exp_pos (w / 2)). field. nra.
Qed.

Lemma log_logistic_derivative w : is_derive (fun w => ln (logistic w)) w (logistic (- w)).
Proof.
  rewrite logistic_opp. pose proof (logistic_range w). pose proof (exp_pos (- w)).
  unfold logistic in *.
  auto_derive; [lra | field; lra].
Qed.

Lemma logistic_ratio l v w : Rabs (ln (logistic v) - ln (logistic w)) <= l ->
  exists c, factor l c /\ logistic v = logistic w * c.
Proof.
  intros H%factor_exp. eexists. split; [exact H |]. pose proof (logistic_range v).
  pose proof (logistic_range w).
  unfold Rminus. rewrite exp_plus, exp_Ropp, !exp_ln by easy. field. lra.
Qed.

Lemma logistic_shifted w e l : Rabs e <= l -> exists c, factor l c /\
  logistic (w + e) = logistic w * c.
Proof.
  intros He. apply logistic_ratio.
  eapply Rle_trans; [apply (lipschitz _ _ 1 log_logistic_derivative) |].
  - intros x. pose proof (logistic_range (- x)). apply Rabs_le. lra.
  - replace (w + e - w) with e by ring. lra.
Qed.

Lemma logistic_moment x : 0 <= x -> x * logistic (- x) <= 0.28.
Proof.
  intros. unfold logistic. rewrite Ropp_involutive. pose proof (exp_pos x).
  unfold Rdiv. rewrite Rmult_1_l. apply quotient_le; [lra |].
  replace x with (1.28 + (x - 1.28)) at 2 by ring. rewrite exp_plus.
  assert (1 <= 0.28 * exp 1.28) by interval.
  pose proof (exp_tangent (x - 1.28)). pose proof (exp_pos (x - 1.28)). nra.
Qed.

Lemma logistic_stretched w c g : Rabs (c - 1) <= g -> g < 1 ->
  exists d, factor (g * (Rmax (- w) 0 + 0.28 / (1 - g))) d /\ logistic (w * c) = logistic w * d.
Proof.
  intros Hc Hg. apply logistic_ratio.
  destruct (mean_value _ _ log_logistic_derivative w (w * c)) as (x & Hx & ->).
  replace (logistic (- x) * (w * c - w)) with ((c - 1) * (w * logistic (- x))) by ring.
  apply abs_product; [easy |]. apply Rabs_le_inv in Hc. pose proof (logistic_range (- x)) as L.
  destruct (Rle_dec 0 w).
  - rewrite Rmax_right, Rplus_0_l, Rabs_pos_eq by (clear Hx; nra). apply le_quotient; [lra |].
    assert (Low : w * (1 - g) <= x)
      by (apply Rle_trans with (2 := proj1 Hx), Rmin_glb; clear Hx; nra). clear Hx.
    assert (M : x * logistic (- x) <= 0.28) by (apply logistic_moment; nra). nra.
  - clear Hx. assert (0 <= 0.28 / (1 - g)) by (apply le_quotient; lra).
    rewrite Rmax_left, Rabs_left1; nra.
Qed.

(** The slope of z·σ(w), where z·w′ is [m]·w. *)
Lemma gate_slope w m : 0 <= m <= 1 + 0.038 * (w * w) ->
  Rabs (logistic w + m * w * (logistic w * logistic (- w))) <= 1.15.
Proof.
  assert (Right : forall w m, 0 <= w -> 0 <= m <= 1 + 0.038 * (w * w) ->
    0 <= logistic w + m * w * (logistic w * logistic (- w)) <= 1.15).
  { clear. intros w m Hw Hm. pose proof (logistic_range w) as A.
    pose proof (logistic_range (- w)) as B.
    assert (P : 0 <= w * (logistic w * logistic (- w))) by (apply Rmult_le_pos; nra).
    enough (logistic w + (1 + 0.038 * (w * w)) * (w * (logistic w * logistic (- w))) <= 1.15)
      by nra.
    clear m Hm. destruct (Rle_dec w 6).
    - assert (0 <= w <= 6) by lra. clear - H. unfold logistic.
      interval with (i_bisect w, i_autodiff w).
    - assert (Cubic : (1 + 0.038 * (w * w)) * w <= 0.15 * exp w).
      { replace (exp w) with (exp 6 * exp (w - 6)) by (rewrite <- exp_plus; f_equal; ring).
        assert (Big : 400 <= exp 6) by interval. assert (Hv : 0 <= w - 6) by lra.
        pose proof (exp_outgrows_cubes _ Hv) as C. pose proof (exp_pos (w - 6)) as E.
        pose proof (pow_le _ 2 Hv). pose proof (pow_le _ 3 Hv).
        apply Rle_trans with (60 * exp (w - 6)); [lra | clear - Big E; nra]. }
      assert (E : exp w * logistic (- w) <= 1).
      { unfold logistic. rewrite Ropp_involutive. unfold Rdiv. rewrite Rmult_1_l.
        pose proof (exp_pos w). apply quotient_le; lra. }
      assert (T : (1 + 0.038 * (w * w)) * w * logistic (- w) <= 0.15) by (clear - Cubic E B; nra).
      clear - T A. nra. }
  intros Hm. apply Rabs_le. destruct (Rle_dec 0 w); [pose proof (Right w m); lra |].
  pose proof (Right (- w) m) as Left. rewrite Ropp_involutive in Left. pose proof (logistic_opp w).
  lra.
Qed.

Lemma gated_lipschitz g c : 0.964 <= c -> forall x y,
  Rabs (y * logistic (argument g y * c) - x * logistic (argument g x * c)) <= 1.15 * Rabs (y - x).
Proof.
  intros Hc. set (m z := match g with GeluTanh =>
    (1 + 3 * 0.044715 * (z * z)) / (1 + 0.044715 * (z * z)) | _ => 1 end).
  apply (lipschitz (fun z => z * logistic (argument g z * c))
    (fun z => let w := argument g z * c in logistic w + m z * w * (logistic w * logistic (- w))));
      intros z; cbv zeta.
  - rewrite logistic_opp. pose proof (exp_pos (- (argument g z * c))). unfold m, logistic.
    destruct g; cbn [argument] in *; (auto_derive; [lra | field; repeat split; nra]).
  - apply gate_slope. unfold m. destruct g; try nra. cbn [argument].
    assert (K : 1.595 <= sqrt (8 / PI)) by interval. set (k := sqrt (8 / PI)) in *.
    set (q := 1 + 0.044715 * (z * z)). assert (Z : 0 <= z * z) by nra.
    assert (Q : 1 <= q) by (unfold q; lra).
    replace ((z + z * z * z * 0.044715) * k * c) with (z * (q * (k * c))) by (unfold q; ring).
    assert (S : 1.537 <= k * c) by (clear - K Hc; nra). split; [apply le_quotient; lra |].
    apply Rle_trans with (1 + 2 * 0.044715 * (z * z));
      [apply quotient_le; unfold q; clear - Z; nra |].
    assert (T : 1.537 <= q * (k * c)) by (clear - Q S; nra). revert T. generalize (q * (k * c)).
    intros t T.
    assert (U : 2.36 <= t * t) by (clear - T; nra).
    replace (z * t * (z * t)) with (z * z * (t * t)) by ring.
    apply (Rmult_le_compat_l _ _ _ Z) in U. lra.
Qed.

(** * The normal distribution *)

Lemma density_pos z : 0 < density z.
Proof. apply Rdiv_lt_0_compat; [apply exp_pos | interval]. Qed.

Lemma density_derivative z : is_derive density z (- z * density z).
Proof. unfold density. auto_derive; [easy |]. unfold Rdiv. field. interval. Qed.

Lemma probability_derivative z : is_derive probability z (density z).
Proof.
  assert (C : forall x, continuous density x)
    by (intros x; apply (ex_derive_continuous density); eexists; apply density_derivative).
  unfold probability. auto_derive; [| ring]. split; [now apply (ex_RInt_continuous density) |].
  split; [| easy]. apply filter_forall. intros x. apply continuity_pt_filterlim, C.
Qed.

Lemma probability_zero : probability 0 = 1 / 2.
Proof. unfold probability. rewrite RInt_point. apply Rplus_0_r. Qed.

(** [auto_derive] for an expression in [density] and [probability]. *)
Ltac derive := auto_derive;
  [repeat lazymatch goal with
   | |- _ /\ _ => split
   | |- True => exact I
   | |- context [probability] => eexists; apply probability_derivative
   | |- _ => eexists; apply density_derivative
   end |
   repeat match goal with
   | |- context [Derive (fun x => density x) ?z] =>
     rewrite (is_derive_unique (fun x : R => density x) z _ (density_derivative z))
   | |- context [Derive (fun x => probability x) ?z] =>
     rewrite (is_derive_unique (fun x : R => probability x) z _ (probability_derivative z))
   end; try ring].

Lemma density_moments z : density z <= 0.4 /\ Rabs (z * density z) <= 0.242 /\
  Rabs (z * (1 - z * z) * density z) <= 0.33.
Proof.
  destruct (Rle_dec (Rabs z) 6) as [Near%Rabs_le_inv | Far].
  { unfold density. repeat split; interval with (i_bisect z, i_autodiff z). }
  pose proof (density_pos z) as P. rewrite !Rabs_mult, (Rabs_pos_eq (density z)) by lra.
  assert (E : z * z = Rabs z * Rabs z) by (clear; by_cases; lra). set (x := Rabs z) in *.
  assert (X : 6 <= x) by lra.
  assert (Tail : density z * (x * x * x) <= 0.2).
  { assert (Big : 2 * (x * x * x) <= exp (x * x / 2)).
    { apply Rle_trans with (exp 1 * exp (x * x / 2 - 1));
        [| right; rewrite <- exp_plus; f_equal; ring].
      apply Rmult_le_compat; [lra | clear - X; nra | apply (exp_tangent 1) |].
      eapply Rle_trans; [| apply exp_outgrows_cubes; clear - X; nra].
      replace (x * x * x) with (x ^ 3) by ring. apply pow_incr. clear - X. nra. }
    unfold density. rewrite E. replace (- (x * x) / 2) with (- (x * x / 2)) by lra.
    pose proof (exp_cancel (x * x / 2)) as C. pose proof (exp_pos (- (x * x / 2))) as Q.
    assert (S : 2.5 <= sqrt (2 * PI)) by interval.
    unfold Rdiv at 1. rewrite Rmult_comm, <- Rmult_assoc.
    apply quotient_le; [lra | clear - Big C Q S; nra]. }
  rewrite E, Rabs_left1 by (clear - X; nra). assert (Cube : x <= x * x * x) by (clear - X; nra).
  clear - Tail X P Cube. nra.
Qed.

Lemma probability_lipschitz x y : Rabs (probability y - probability x) <= 0.4 * Rabs (y - x).
Proof.
  apply (lipschitz _ _ _ probability_derivative). intros z.
  rewrite Rabs_pos_eq; [apply density_moments | left; apply density_pos].
Qed.

Lemma gelu_slope_range z : Rabs (gelu_slope z) <= 1.15.
Proof.
  assert (D : forall x, is_derive gelu_slope x (density x * (2 - x * x)))
    by (intros; unfold gelu_slope; derive).
  assert (Right : forall x, 0 <= x -> 0 <= gelu_slope x <= 1.15).
  { intros x Hx. split.
    - destruct (mean_value _ _ probability_derivative 0 x) as (c & _ & E).
      rewrite probability_zero in E.
      pose proof (density_pos c). pose proof (density_pos x). unfold gelu_slope. nra.
    - assert (Peak : gelu_slope (sqrt 2) <= 1.15)
        by (unfold gelu_slope, probability, density; integral).
      destruct (mean_value _ _ D (sqrt 2) x) as (c & Hc & E). pose proof (density_pos c) as P.
      pose proof (sqrt_pos 2) as Ps. assert (Two : sqrt 2 * sqrt 2 = 2) by (apply sqrt_sqrt; lra).
      assert (S : (2 - c * c) * (x - sqrt 2) <= 0).
      { clear - Hc Hx Ps Two. by_cases; [assert (2 <= c * c) | assert (c * c <= 2)]; nra. }
      clear - Peak E P S. nra. }
  apply Rabs_le. destruct (Rle_dec 0 z); [pose proof (Right z); lra |].
  assert (Even : forall x, is_derive (fun x => gelu_slope x + gelu_slope (- x)) x 0).
  { intros x. unfold gelu_slope. derive. replace (density (- x)) with (density x); [ring |].
    unfold density. do 2 f_equal. lra. }
  destruct (mean_value _ _ Even 0 z) as (_ & _ & E). rewrite Ropp_0 in E.
  assert (gelu_slope 0 = 1 / 2) by (unfold gelu_slope; rewrite probability_zero; lra).
  pose proof (Right (- z)). lra.
Qed.

Lemma gelu_lipschitz c x y : Rabs (y * probability (y * c) - x * probability (x * c)) <=
  1.15 * Rabs (y - x).
Proof.
  apply (lipschitz (fun z => z * probability (z * c)) (fun z => gelu_slope (z * c))); intros z;
    [unfold gelu_slope; derive | apply gelu_slope_range].
Qed.

(** Φ under a factor exp t in its argument, to first order and to second. *)
Lemma probability_stretched z t :
  Rabs (probability (z * exp t) - probability z) <= 0.242 * Rabs t /\
  Rabs (probability (z * exp t) - probability z - t * (z * density z)) <= Rabs t * (0.33 * Rabs t).
Proof.
  assert (D : forall s,
    is_derive (fun s => probability (z * exp s)) s (z * exp s * density (z * exp s)))
    by (intros; derive).
  destruct (mean_value _ _ D 0 t) as (s & Hs & E). rewrite exp_0, Rmult_1_r, Rminus_0_r in E.
  rewrite E.
  split; [apply abs_product; [apply density_moments | lra] |].
  replace (_ - _) with (t * (z * exp s * density (z * exp s) - z * exp 0 * density (z * exp 0)))
    by (rewrite exp_0, Rmult_1_r; ring).
  apply abs_product; [lra |]. eapply Rle_trans.
  - apply (lipschitz (fun s => z * exp s * density (z * exp s)) (fun s => let x :=
      z * exp s in x * (1 - x * x) * density x));
      intros x; cbv zeta; [derive | apply density_moments].
  - clear - Hs. by_cases; lra.
Qed.
