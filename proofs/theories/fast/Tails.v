(** The tails of the smooth activations, [gmm/curves.rs], in binary32 and in binary64.

    Every floating-point operation is modelled. The decimal literals are taken to be correctly
    rounded. A size is at most the curve's [FAR] or [SINGLE_FAR], and is not zero or tiny. *)

From Interval Require Import Tactic.
From Tileproof.Fast Require Export NormalTail SingleExp.

Definition exponent g s := match g with Gelu => s * s / 2 | _ => argument g s end.

Definition tail g s := match g with Gelu => 1 - probability s | _ => logistic (- argument g s) end.

Definition is_wide t := t = F32 \/ t = F64.

Definition by_format {A} t (single double : A) := match t with F32 => single | _ => double end.

Definition far t g :=
  match g with
  | Gelu => by_format t GELU_SINGLE_FAR GELU_FAR
  | GeluTanh => by_format t GELU_TANH_SINGLE_FAR GELU_TANH_FAR
  | FastGelu => by_format t FAST_GELU_SINGLE_FAR FAST_GELU_FAR
  | Silu => by_format t SILU_SINGLE_FAR SILU_FAR
  | _ => 0
  end.

Definition is_size t g s := by_format t 4e-16 1e-100 <= s <= far t g.

Definition lift t := by_format t LIFT 1.

Definition computed_exponent t g s :=
  let rounded := nearest t in
  match g with
  | Gelu => rounded (rounded (/ 2 * s) * s)
  | GeluTanh =>
    rounded (rounded (by_format t SINGLE_TANH_SCALE TANH_SCALE * s) * rounded
      (rounded (rounded 0.044715 * s) * s + 1))
  | FastGelu => rounded (rounded 1.702 * s)
  | _ => s
  end.

Definition power t e := by_format t (lifted_decay e) (decay e 0).

Definition mills t s :=
  let x := nearest t (PIVOT / nearest t (PIVOT + s)) in
  nearest t (x * horner t (by_format t SINGLE_MILLS MILLS) (nearest t (x * 2 - 1))).

Definition computed_tail t g s :=
  let e := power t (computed_exponent t g s) in
  match g with
  | Gelu => nearest t
    (nearest t (by_format t SINGLE_DENSITY_AT_ZERO DENSITY_AT_ZERO * mills t s) * e)
  | _ => nearest t (e / nearest t (e * (1 / lift t) + 1))
  end.

(** * Ranges *)

Ltac unfold_far :=
  cbv [is_size far by_format GELU_SINGLE_FAR GELU_FAR GELU_TANH_SINGLE_FAR GELU_TANH_FAR
    FAST_GELU_SINGLE_FAR FAST_GELU_FAR SILU_SINGLE_FAR SILU_FAR] in *.

Lemma min_normal_64 : 0 < min_normal F64 <= 1e-300.
Proof.
  split; [apply bpow_gt_0 |]. change (bpow radix2 (-1022) <= 1e-300). rewrite bpow_powerRZ.
  simpl (IZR radix2). interval.
Qed.

Lemma min_normal_32 : 0 < min_normal F32 <= 1.18e-38.
Proof. simpl. lra. Qed.

Lemma wide_facts (t : format) : is_wide t ->
  1e-16 <= roundoff t <= 6e-8 /\ 0 < min_normal t <= 1.18e-38 /\ 1 <= lift t.
Proof.
  pose proof min_normal_32. pose proof min_normal_64. unfold lift, LIFT.
  intros [-> | ->]; [change (roundoff F32) with V; unfold V | rewrite roundoff_64; unfold u];
    cbn [by_format]; lra.
Qed.

Lemma size_facts (t : format) g s : is_wide t -> is_size t g s ->
  4000 * min_normal t <= s /\ 8 * min_normal t <= s * s /\ is_size F64 g s.
Proof.
  intros W S. apply and_assoc.
  split; [| destruct W as [-> | ->]; [destruct g; unfold_far; lra | easy]].
  destruct S as [S _], W as [-> | ->]; [pose proof min_normal_32 | pose proof min_normal_64];
    cbn [by_format] in S; (split; [| pose proof (fun P => Rmult_le_compat _ _ _ _ P P S S)
      as Square; specialize (Square ltac:(lra))]; lra).
Qed.

Lemma exponent_small g s : 0 <= s <= 9 -> exponent g s <= 70 /\ (s <= 1 -> exponent g s <= 2).
Proof.
  intros S.
  split; [| intros; assert (0 <= s <= 1) by lra; clear S]; destruct g; cbn [exponent argument];
    try lra; interval.
Qed.

Lemma exponent_range t g s : is_wide t -> is_size t g s ->
  0 <= exponent g s <= by_format t 100 604 - match g with Gelu => 5 | _ => 0 end.
Proof.
  intros [-> | ->] S; destruct g; unfold_far; cbn [exponent argument]; try lra; split; interval.
Qed.

Lemma power_is_normal (t : format) e :
  is_wide t -> e <= by_format t 100 604 -> 50 * min_normal t <= lift t * exp (- e).
Proof.
  pose proof min_normal_32. pose proof min_normal_64.
  intros [-> | ->] E%Ropp_le_contravar%exp_monotone; unfold lift, LIFT; cbn [by_format] in *.
  - assert (3.7e-44 <= exp (- (100))) by interval. lra.
  - assert (1e-270 <= exp (- (604))) by interval. lra.
Qed.

(** * Roundings *)

Lemma exactly x : within 0 x x.
Proof. apply within_refl, Rle_refl. Qed.

(** Finds the factor of an expression from those of its leaves. It leaves the side conditions. *)
Ltac count_roundings :=
  eapply within_le; [repeat first
    [eassumption | apply exactly | apply within_round | apply within_div | apply within_mul] |].

Lemma constants_near (t : format) : is_wide t ->
  within (roundoff t) (sqrt (8 / PI)) (by_format t SINGLE_TANH_SCALE TANH_SCALE) /\
  within (roundoff t) (/ sqrt (2 * PI)) (by_format t SINGLE_DENSITY_AT_ZERO DENSITY_AT_ZERO).
Proof.
  intros W. destruct (wide_facts t W) as [U _].
  split; (apply (within_le (1.001 * (0.9 * roundoff t)));
    [apply within_relative; [| clear; interval | lra] | lra]);
    clear U; destruct W as [-> | ->]; change (roundoff F32) with V; rewrite ?roundoff_64;
    cbv [by_format SINGLE_TANH_SCALE TANH_SCALE SINGLE_DENSITY_AT_ZERO DENSITY_AT_ZERO V u];
    apply Rminus_le; interval with (i_prec 62).
Qed.

Lemma exponent_near (t : format) g s : is_wide t -> is_size t g s ->
  within (6 * roundoff t) (exponent g s) (computed_exponent t g s).
Proof.
  intros W S. destruct (wide_facts t W) as (U & M & _), (size_facts t g s W S) as (S1 & S2 & _).
  destruct g; cbn [exponent argument computed_exponent]; try (apply within_refl; lra).
  - replace (s * s / 2) with (/ 2 * s * s) by field. count_roundings; lra.
  - destruct (constants_near t W) as [K _]. assert (B : 1 <= sqrt (8 / PI)) by interval.
    replace (_ * sqrt (8 / PI)) with (sqrt (8 / PI) * s * (0.044715 * s * s + 1)) by ring.
    assert (I : within (2 * roundoff t) (0.044715 * s * s + 1)
      (nearest t (nearest t 0.044715 * s) * s + 1)).
    { apply within_plus; [| | count_roundings | apply within_refl]; lra. }
    apply (Rmult_le_compat_r s) in B; [| lra].
    assert (0 <= sqrt (8 / PI) * s * (s * s)) by (apply Rmult_le_pos; lra). count_roundings; lra.
  - rewrite (Rmult_comm s). count_roundings; lra.
Qed.

Lemma power_near (t : format) e x :
  is_wide t -> 0 <= e <= by_format t 100 604 -> within (6 * roundoff t) e x ->
  within ((7.1 + 6.1 * e) * roundoff t) (lift t * exp (- e)) (power t x).
Proof.
  intros W E H. destruct (wide_facts t W) as (U & _ & L). apply within_error in H; [| lra ..].
  assert (X : within (0 + 1.001 * (6 * roundoff t) * e) (lift t * exp (- e)) (lift t * exp (- x))).
  { apply within_mul; [apply exactly | apply within_exp; linear]. }
  pose proof (exp_pos (- x)). clear U L.
  destruct W as [-> | ->]; unfold power, lift in *; cbn [by_format] in *.
  - change (roundoff F32) with V in *. assert (D : 0 <= x <= 101) by (unfold V in *; linear).
    pose proof (within_relative _ _ _ (lifted_decay_error x D) ltac:(unfold LIFT;
      lra) ltac:(unfold V; lra)) as P.
    apply (within_le _ _ _ _ (within_trans _ _ _ _ _ X P)). unfold V in *. linear.
  - rewrite roundoff_64 in *.
    destruct (decay_parts x 0) as (_ & _ & _ & _ & _ & _ & P); [linear ..|].
    rewrite Rplus_0_r in P. apply within_relative in P; [| lra | linear].
    rewrite (Rmult_1_l (exp (- x))) in X.
    apply (within_le _ _ _ _ (within_trans _ _ _ _ _ X P)). linear.
Qed.

Lemma mills_horner (t : format) y : is_wide t -> by_format t (-0.55) (-0.82) <= y <= 1 ->
  let cs := by_format t SINGLE_MILLS MILLS in
  horner_bound (roundoff t) 1e-37 cs (Rabs y + 1e-6)
    (roundoff t * (2.01 * (y + 1) + Rabs y + 0.001)) <=
  by_format t 8.4 40 * roundoff t * polynomial cs y.
Proof.
  intros [-> | ->]; change (roundoff F32) with V; rewrite ?roundoff_64;
    cbv [by_format SINGLE_MILLS MILLS V u];
    intros Y; expand; apply Rminus_le; interval with (i_bisect y).
Qed.

Lemma table_fits (t : format) :
  is_wide t -> fits (by_format t SINGLE_MILLS MILLS) (by_format t 2.39e-7 2.2e-13).
Proof. intros [-> | ->]; [exact single_mills_fits | exact mills_fits]. Qed.

Lemma mills_near (t : format) s : is_wide t -> is_size t Gelu s ->
  within ((1.001 * by_format t 8.4 40 + 3) * roundoff t)
    (stand_in (by_format t SINGLE_MILLS MILLS) s) (mills t s).
Proof.
  intros W S. destruct (wide_facts t W) as (U & M & _). sane t.
  assert (S34 : 0 <= s <= 40) by (destruct W as [-> | ->]; unfold_far; lra).
  pose proof (stand_in_range _ _ s (table_fits t W) S34) as P.
  pose proof (argument_range s S34) as Y.
  unfold mills, stand_in in *. cbv zeta in *. set (x := PIVOT / (PIVOT + s)) in *.
  assert (X : within (2 * roundoff t) x (nearest t (PIVOT / nearest t (PIVOT + s)))).
  { unfold x in *. count_roundings; try lra. unfold PIVOT. lra. }
  assert (Least : by_format t (-0.55) (-0.82) <= x * 2 - 1 <= 1).
  { destruct W as [-> | ->]; [| exact Y]. cut (0.225 <= x); [cbn [by_format]; lra |].
    clear - S. unfold_far. unfold x, PIVOT. apply le_quotient; lra. }
  clearbody x. revert X. generalize (nearest t (PIVOT / nearest t (PIVOT + s))). intros w X.
  pose proof (mills_horner t _ W Least) as B. destruct (table_fits t W _ Y) as [_ Q]. cbv zeta in B.
  assert (K : 8 <= by_format t 8.4 40 <= 40) by (destruct t; simpl; lra).
  set (cs := by_format t SINGLE_MILLS MILLS) in *. set (k := by_format t 8.4 40) in *.
  clearbody cs k. clear Least S S34.
  assert (KU : 0 <= k * roundoff t <= 3e-6) by (clear - K U; nra).
  assert (Hq : within (1.001 * (k * roundoff t)) (polynomial cs (x * 2 - 1))
    (horner t cs (nearest t (w * 2 - 1)))).
  { apply within_relative; [| lra ..]. apply Rle_trans with (2 := B). clear B Q P KU K.
    apply within_error in X; [| lra ..]. pose proof (abs_between (x * 2 - 1)) as A.
    assert (A1 : Rabs (x * 2 - 1) <= 1) by (apply Rabs_le; lra).
    assert (0 <= roundoff t * x <= 6e-8) by (clear - U Y; nra).
    assert (roundoff t * Rabs (x * 2 - 1) <= 6e-8) by (clear - U A1; nra). clear A1.
    pose proof (nearest_near t (w * 2 - 1) (Rabs (x * 2 - 1) + 1e-6) ltac:(linear)).
    apply horner_error; [lra | lra | linear ..]. }
  clear B. count_roundings; lra.
Qed.

Lemma computed_normal_tail (t : format) s : is_wide t -> is_size t Gelu s ->
  within ((by_format t 26 2400 + 6.1 * exponent Gelu s) * roundoff t) (lift t * tail Gelu s)
    (computed_tail t Gelu s).
Proof.
  intros W S. destruct (wide_facts t W) as (U & M & L). pose proof (exponent_range t _ s W S) as E.
  cbv iota in E.
  assert (Range : 0 <= exponent Gelu s <= by_format t 100 604) by lra.
  pose proof (power_near t _ _ W Range (exponent_near t _ s W S)) as Power.
  pose proof (mills_near t s W S) as Mills. destruct (constants_near t W) as [_ K].
  assert (S34 : 0 <= s <= 34) by (clear - W S; destruct W as [-> | ->]; unfold_far; lra).
  pose proof (stand_in_range _ _ s (table_fits t W) ltac:(lra)) as P.
  pose proof (stand_in_error _ _ s (table_fits t W) ltac:(destruct t; simpl; lra) S34) as Fit.
  pose proof (power_is_normal t (exponent Gelu s + 5) W ltac:(lra)) as Normal.
  cbn [tail computed_tail]. set (p := stand_in _ s) in *. set (e := exponent Gelu s) in *.
  assert (Dp : 0.007 <= / sqrt (2 * PI) * p) by (clear - P; clearbody p; interval).
  assert (Normal' : 2 * min_normal t <= / sqrt (2 * PI) * p * (lift t * exp (- e))).
  { rewrite Ropp_plus_distr, exp_plus, <- Rmult_assoc in Normal.
    assert (X : exp (- (5)) <= 0.007) by (clear; interval).
    assert (Pos : 0 <= lift t * exp (- e)) by (pose proof (exp_pos (- e)); apply Rmult_le_pos; lra).
    apply (Rmult_le_compat_l _ _ _ Pos) in X, Dp. lra. }
  apply (within_mul _ _ _ _ _ _ (exactly (lift t))) in Fit.
  replace (lift t * (density s * p)) with (/ sqrt (2 * PI) * p * (lift t * exp (- e))) in Fit
    by (unfold density, e; cbn [exponent]; replace (- (s * s) / 2) with (- (s * s / 2))
      by field; unfold Rdiv; ring).
  clearbody p e. clear Normal S34 S. eapply within_le; [eapply (within_trans _ _ _ _ _ Fit) |].
  { apply within_round; [apply within_mul;
      [apply within_round; [apply (within_mul _ _ _ _ _ _ K Mills) | |] | exact Power] | |];
      try lra; clear - W E; destruct W as [-> | ->]; change (roundoff F32) with V;
        rewrite ?roundoff_64;
      cbv [by_format V u] in *; lra. }
  clear - W.
  destruct W as [-> | ->]; change (roundoff F32) with V; rewrite ?roundoff_64; cbv [by_format V u];
    lra.
Qed.

Lemma logistic_decay e : logistic (- e) = exp (- e) / (exp (- e) + 1).
Proof. unfold logistic. rewrite Ropp_involutive, exp_Ropp. pose proof (exp_pos e). field. lra. Qed.

Lemma logistic_tail_range e :
  0 <= e -> exp (- e) / 2 <= logistic (- e) /\ (2 + e) * logistic (- e) <= 1.
Proof.
  intros E. split.
  - rewrite logistic_decay. pose proof (exp_pos (- e)). pose proof (exp_le_1 (- e) ltac:(lra)).
    apply le_quotient; nra.
  - unfold logistic, Rdiv. rewrite Ropp_involutive, Rmult_1_l. pose proof (exp_tangent e).
    apply quotient_le; lra.
Qed.

Lemma computed_logistic (t : format) l e p :
  is_wide t -> 0 <= e <= by_format t 100 604 -> l <= 0.001 ->
  within l (lift t * exp (- e)) p ->
  within (l + 2 * roundoff t) (lift t * logistic (- e))
    (nearest t (p / nearest t (p * (1 / lift t) + 1))).
Proof.
  intros W E L (c & C & ->). destruct (wide_facts t W) as (U & M & Lift).
  pose proof (power_is_normal t e W ltac:(lra)) as Normal.
  destruct (logistic_tail_range e ltac:(lra)) as [Low _].
  apply (Rmult_le_compat_l (lift t)) in Low; [| lra]. pose proof (factor_pos _ _ C) as P.
  assert (X : 0 < exp (- e) * c) by (apply Rmult_lt_0_compat; [apply exp_pos | easy]).
  assert (Moved : within l (lift t * logistic (- e))
    (lift t * exp (- e) * c / (exp (- e) * c + 1))).
  { destruct (logistic_shifted (- e) _ _ (factor_ln _ _ C)) as (d & D & Ed). exists d.
    split; [easy |].
    rewrite (Rmult_assoc _ (logistic _)), <- Ed.
    rewrite <- (Ropp_involutive (- e + ln c)), logistic_decay.
    rewrite Ropp_involutive, exp_plus, exp_ln by easy. field. lra. }
  replace (lift t * exp (- e) * c * (1 / lift t)) with (exp (- e) * c) by (field; lra).
  apply (within_le (l + (0 + (0 + roundoff t)) + roundoff t)); [| lra].
  apply within_round; [| lra ..].
  apply (within_trans _ _ _ _ _ Moved), within_div;
    [apply exactly | apply within_round; [apply exactly | lra ..]].
Qed.

Lemma tail_near (t : format) g s : is_wide t -> is_size t g s ->
  within ((by_format t 26 2400 + 6.1 * exponent g s) * roundoff t) (lift t * tail g s)
    (computed_tail t g s).
Proof.
  intros W S.
  assert (E : 0 <= exponent g s <= by_format t 100 604)
    by (pose proof (exponent_range t g s W S); destruct g; lra).
  pose proof (power_near t _ _ W E (exponent_near t g s W S)) as P.
  destruct (wide_facts t W) as [U _].
  assert (B : 26 <= by_format t 26 2400 /\ by_format t 100 604 <= 604) by (destruct t; simpl; lra).
  apply computed_logistic in P; [| easy | easy | clear P; nra].
  apply (within_le _ ((by_format t 26 2400 + 6.1 * exponent g s) * roundoff t)) in
    P; [| clear P; nra].
  destruct g; try exact P. now apply computed_normal_tail.
Qed.

Theorem single_tail_error g s : is_size F32 g s ->
  Rabs (computed_tail F32 g s - LIFT * tail g s) <=
  (TAIL_ERROR_FIXED + TAIL_ERROR_PER_EXPONENT * exponent g s) * Rabs (LIFT * tail g s).
Proof.
  intros S. assert (W : is_wide F32) by now left. destruct (tail_near F32 g s W S) as (c & C & ->).
  assert (E : 0 <= exponent g s <= 100)
    by (pose proof (exponent_range _ g s W S) as E; cbn [by_format] in E; destruct g; lra).
  change (lift F32) with LIFT. replace (_ * c - _) with ((c - 1) * (LIFT * tail g s)) by ring.
  apply abs_product; [| apply Rle_refl]. change (roundoff F32) with V in C. cbv [by_format V] in C.
  eapply Rle_trans; [apply (factor_growth _ _ C); lra |].
  eapply Rle_trans; [apply (growth_at_most _ 1e-3) |
    unfold TAIL_ERROR_FIXED, TAIL_ERROR_PER_EXPONENT]; lra.
Qed.

Example single_tail_error_example :
  Rabs (computed_tail F32 Gelu 4 - LIFT * tail Gelu 4) <=
  (TAIL_ERROR_FIXED + TAIL_ERROR_PER_EXPONENT * exponent Gelu 4) * Rabs (LIFT * tail Gelu 4).
Proof. apply single_tail_error. unfold_far. lra. Qed.
