(** The gradient of logcumsumexp as PyTorch, TensorFlow and Paddle take it: the terms of each sign
    go through a scan of logarithms, and the two results are subtracted.

    The scan's own bound is at its perturbed result. [stretch] pays for that, so the perturbation
    may have any size. *)

From Tileproof.Bounds Require Export SavedGradient.

(** Jensen's inequality, where exp [mean] is the weighted mean of exp [error]. *)
Lemma mean_error {A} (js : list A) weight error mean p :
  (forall j, 0 <= weight j) -> 1 <= p ->
  sum_over js (fun j => weight j * exp (error j)) = sum_over js weight * exp mean ->
  sum_over js weight * exp (p * Rabs mean) <=
    sum_over js (fun j => weight j * exp (p * Rabs (error j))).
Proof.
  intros Hw Hp E.
  assert (exists q, (q = p \/ q = - p) /\ p * Rabs mean = q * mean) as (q & Hq & ->).
  { destruct (Rle_dec 0 mean); [exists p; rewrite Rabs_pos_eq | exists (- p); rewrite Rabs_left];
      lra. }
  apply Rle_trans with (sum_over js (fun j =>
    exp (q * mean) * (q * exp (- mean) * (weight j * exp (error j)) + (1 - q) * weight j))).
  - rewrite sum_over_times, sum_over_plus, !sum_over_times, E, exp_Ropp.
    pose proof (exp_pos mean). right. field. lra.
  - apply sum_over_le. intros j _. set (d := error j - mean).
    assert (Tangent : q * exp d + (1 - q) <= exp (q * d)).
    { destruct Hq as [-> | ->]; [now apply exp_convex_power |].
      pose proof (exp_tangent d). pose proof (exp_tangent (- p * d)). nra. }
    apply Rle_trans with (weight j * (exp (q * mean) * (q * exp d + (1 - q))));
      [unfold d, Rminus; rewrite exp_plus; lra | apply Rmult_le_compat_l; [easy |]].
    apply Rle_trans with (exp (q * mean) * exp (q * d));
      [apply Rmult_le_compat_l; [left; apply exp_pos | easy] |].
    rewrite <- exp_plus. apply exp_le. pose proof (abs_between (error j)) as B. unfold d.
    clear - B Hp Hq. destruct Hq as [-> | ->]; nra.
Qed.

Section LogSpace.
Context {A : Type}.
Variables (t storage : format) (a b x : R) (order : order) (k : Z) (g y saved : A -> R).

(** exp (x + R (ln |g| - y)), where R is a scan by log-add-exp. With no terms it is 0. *)
Definition by_logarithms js r := js = [] /\ r = 0 \/ exists input merges scan,
  (forall j, In j js -> exists log, accurate t b (ln (Rabs (g j))) log /\
    rounds t (log - saved j) (input j)) /\
  js <> [] /\ terms merges = map input js /\ (Z.of_nat (height merges) < depth order k)%Z /\
  merged_by_log_add_exp t a b merges scan /\ exp_of t a (x + scan) r.

Hypothesis usable_exp : usable t a.
Hypothesis usable_log : usable t b.
Hypothesis some_terms : (1 <= k)%Z.
Hypothesis is_bounded : in_recomputed t a order k < 1.

Let is_read := is_saved t storage a b order k y saved.
Let sizes := term_sizes x g y.
Let widened := widened_sizes t storage a b x order k g y.
Let slope := gamma t (IZR (depth order k)).

Lemma input_error j ln_g log input : is_read j -> accurate t b ln_g log ->
  rounds t (log - saved j) input ->
  stretch t order k * Rabs (input - (ln_g - y j)) <=
    roundoff t / 2 + in_saved_term t a b order k storage (y j) ln_g.
Proof.
  sane t. intros Hs%saved_error (c & e & -> & Hc & He)%log_split Hi; [| easy].
  pose proof (stretch_range t a order k usable_exp some_terms is_bounded) as Stretch.
  unfold in_saved_term. set (off := in_saved _ _ _ _ _ _ _) in *. rewrite Rabs_minus_sym in Hs.
  pose proof (abs_sum _ _ _ _ (abs_sum _ _ _ _ (abs_product _ _ _ _ Hc (Rle_refl
    (Rabs ln_g))) He) Hs)
    as Near.
  replace ((c - 1) * ln_g + e + (y j - saved j)) with (ln_g * c + e - saved j - (ln_g - y j))
    in Near by ring.
  apply (last_rounding _ _ _ _ _ Near) in Hi. pose proof (usable_range _ _ usable_log) as Hb.
  set (first_order := off + _ + _).
  enough (Rabs (input - (ln_g - y j)) <= first_order + roundoff t / 3) as Hz.
  { apply (Rmult_le_compat_l (stretch t order k)) in Hz; [| lra].
    assert (stretch t order k * roundoff t <= 1.22 * roundoff t) by (apply Rmult_le_compat_r; lra).
    lra. }
  assert (Log : 2 * b * roundoff t + roundoff t + 2 * b * roundoff t * roundoff t <=
    gamma t (2 * b + 1)).
  { destruct (growth_spec ((2 * b + 1) * roundoff t)) as [_ G]; [lra |].
    apply Rle_trans with (2 := G). clear - Hb H. nra. }
  apply (Rmult_le_compat_r (Rabs ln_g)) in Log; [| apply Rabs_pos].
  pose proof (Rle_trans _ _ _ (Rabs_pos _) Hs). pose proof (Rabs_pos (y j)). pose proof (gamma_3 t).
  assert (roundoff t * (Rabs (y j) + off) <= gamma t 3 * (Rabs (y j) + off))
    by (apply Rmult_le_compat_r; lra).
  assert (roundoff t * Rabs (ln_g - y j) <= roundoff t * (Rabs ln_g + Rabs (y j)))
    by (apply Rmult_le_compat_l; [lra | clear; by_cases; lra]).
  assert (roundoff t * min_normal t <= / 256 * min_normal t) by (apply Rmult_le_compat_r; lra).
  unfold first_order. lra.
Qed.

(** How far the exact scan of the computed inputs is from the exact result. *)
Lemma scan_inputs_error js input : js <> [] -> (forall j, In j js -> g j <> 0 /\ is_read j) ->
  (forall j, In j js -> exists log, accurate t b (ln (Rabs (g j))) log /\
    rounds t (log - saved j) (input j)) ->
  0 < sizes js /\
  sizes js * exp (stretch t order k * Rabs (x + log_sum_exp (map input js) - ln (sizes js))) <=
    exp (roundoff t / 2) * widened js.
Proof.
  intros Hn Terms Inputs. assert (Pos : 0 < sizes js).
  { destruct js as [| j js]; [easy |]. apply Rplus_lt_le_0_compat.
    - rewrite gradient_term_size.
      apply Rmult_lt_0_compat; [apply Rabs_pos_lt, Terms, in_eq | apply exp_pos].
    - apply (sum_over_nonneg js). auto using Rabs_pos. }
  split; [easy |]. eapply Rle_trans.
  - apply mean_error with (error := fun j => input j - (ln (Rabs (g j)) - y j));
      [auto using Rabs_pos | now apply (stretch_range t a) |].
    fold (term_sizes x g y js) (sizes js). unfold Rminus at 3. rewrite !exp_plus, exp_Ropp.
    unfold log_sum_exp. rewrite !exp_ln by (easy || (apply sum_exp_pos; now destruct js)).
    transitivity (exp x * sum_exp (map input js)); [| field; lra].
    unfold sum_exp. rewrite map_map. fold (sum_over js (fun j => exp (input j))).
    rewrite <- sum_over_times. apply sum_over_ext. intros j [Hg%Rabs_pos_lt _]%Terms.
    rewrite gradient_term_size, <- (exp_ln _ Hg) at 1. rewrite <- !exp_plus. f_equal. ring.
  - unfold widened, widened_sizes. rewrite <- sum_over_times. apply sum_over_le. intros j Hj.
    destruct (Inputs j Hj) as (log & Hl & Hi).
    rewrite (Rmult_comm (exp _)), Rmult_assoc, <- exp_plus.
    apply Rmult_le_compat_l, exp_le; [apply Rabs_pos |]. rewrite (Rplus_comm _ (roundoff t / 2)).
    apply input_error with log; [now apply Terms | easy ..].
Qed.

Lemma scan_error merges scan size off :
  merged_by_log_add_exp t a b merges scan -> (Z.of_nat (height merges) < depth order k)%Z ->
  count (terms merges) <= IZR k -> 0 <= size -> Rabs (log_sum_exp (terms merges)) <= size + off ->
  Rabs (scan - log_sum_exp (terms merges)) <= scan_bound t a b order k size + slope * off.
Proof.
  intros Hm Hh Hk Hs Hy.
  destruct (slope_range t a order k) as [[Pos Slope] Small]; try easy. fold slope in Slope, Small.
  assert (E : INR (Z.to_nat (depth order k)) = IZR (depth order k))
    by (rewrite INR_IZR_INZ, Z2Nat.id; easy || lia).
  eapply Rle_trans; [apply log_add_exp_error with (3 := Hm) (6 := Hk)
    (levels := Z.to_nat (depth order k)); rewrite ?E; easy || lia || lra |].
  rewrite E. eapply Rle_trans; [| apply Rplus_le_compat_r, Rplus_le_compat_l, Rmax_l]. fold slope.
  rewrite (Rabs_pos_eq size) by easy. apply (Rmult_le_compat_l slope) in Hy; lra.
Qed.

(** The factor 1 + u leaves room for the subtraction. *)
Lemma one_sign_error js r : by_logarithms js r -> how_many js <= IZR k ->
  (forall j, In j js -> g j <> 0 /\ is_read j) ->
  (1 + roundoff t) * (Rabs (r - sizes js) + sizes js) <=
    exp (in_saved_sum t a b order k x (ln (sizes js))) * widened js + 2 * min_normal t.
Proof.
  sane t. intros [[-> ->] | (input & merges & scan & Inputs & Hn & E & Hh & Hm & Hr)] Hk Terms.
  { change (sizes []) with 0. change (widened []) with 0. rewrite Rminus_0_r, Rabs_R0. lra. }
  destruct (scan_inputs_error js input Hn Terms Inputs) as [Pos Jensen]. rewrite <- E in Jensen.
  set (exact := ln (sizes js)) in *. set (off := Rabs (_ - exact)) in Jensen.
  pose proof (Rabs_pos x). pose proof (Rabs_pos exact). pose proof (gamma_3 t) as G.
  apply scan_error with (size := Rabs x + Rabs exact) (off := off) in Hm; try easy; try lra;
    [| unfold count; now rewrite E, map_length | unfold off; clear; by_cases; lra].
  unfold in_saved_sum. set (in_scan := scan_bound _ _ _ _ _ _) in *.
  assert (Near : Rabs (x + scan - exact) <= in_scan + slope * off + off).
  { apply (abs_via (x + log_sum_exp (terms merges))), Rle_refl.
    apply Rle_trans with (2 := Hm). right. f_equal. ring. }
  apply exp_of_split in Hr as (c & e & -> & Hc & He & _); [| easy].
  assert (gamma t 3 * Rabs (x + scan) <= gamma t 3 * (Rabs exact + (in_scan + slope * off + off)))
    by (pose proof (Rabs_triang_inv (x + scan) exact); apply Rmult_le_compat_l; lra).
  pose proof (last_steps t a usable_exp). pose proof (in_argument_nonneg t x).
  set (all := in_scan + _ + gamma t (2 * a + 2)).
  apply (factor_mul _ _ _ _ (factor_exp _ _ Near)) in Hc.
  apply factor_le with (m := all - 1.5 * roundoff t + stretch t order k * off) in Hc;
    [| unfold all, stretch; fold slope; lra].
  apply (close_factor _ (sizes js)) in Hc as (_ & _ & Hc).
  rewrite (Rabs_pos_eq (sizes js)) in Hc by lra.
  replace (sizes js * (_ * c)) with (exp (x + scan) * c) in Hc
    by (rewrite <- (exp_ln _ Pos), <- Rmult_assoc, <- exp_plus; fold exact; do 2 f_equal; ring).
  apply (Rmult_le_compat_l (exp (all - 1.5 * roundoff t))) in Jensen; [| left; apply exp_pos].
  rewrite (exp_plus (all - _)) in Hc. set (error := Rabs (exp (x + scan) * c - sizes js)) in Hc.
  assert (Error : Rabs (exp (x + scan) * c + e - sizes js) <= error + min_normal t).
  { apply Rle_trans with (2 := abs_sum _ _ _ _ (Rle_refl error) He). right. f_equal. ring. }
  assert (Main : (1 + roundoff t) * (error + sizes js) <= exp all * widened js).
  { replace (exp all) with (exp (roundoff t) * (exp (all - 1.5 * roundoff t) * exp
      (roundoff t / 2)))
      by (rewrite <- !exp_plus; f_equal; lra).
    rewrite Rmult_assoc. pose proof (Rabs_pos _ : 0 <= error).
    apply Rmult_le_compat; [| | apply exp_tangent |]; lra. }
  apply (Rmult_le_compat_l (1 + roundoff t)) in Error; lra.
Qed.

Theorem log_space_gradient_error positives negatives above below r :
  (forall j, In j positives -> 0 < g j /\ is_read j) ->
  (forall j, In j negatives -> g j < 0 /\ is_read j) ->
  how_many positives <= IZR k -> how_many negatives <= IZR k ->
  by_logarithms positives above -> by_logarithms negatives below -> rounds t (above - below) r ->
  Rabs (r - sum_over (positives ++ negatives) (gradient_term x g y)) <=
    saved_bound t storage a b x order k g y positives negatives.
Proof.
  sane t. intros Up Down Kp Kn Above Below Hr.
  apply one_sign_error in Above; [| easy | intros j []%Up; split; [lra | easy]].
  apply one_sign_error in Below; [| easy | intros j []%Down; split; [lra | easy]].
  replace (sum_over _ (gradient_term x g y)) with (sizes positives + -1 * sizes negatives).
  2: { unfold sizes, term_sizes. rewrite sum_over_app, <- sum_over_times.
    f_equal; apply sum_over_ext; [intros j []%Up | intros j []%Down];
      rewrite gradient_term_size; unfold gradient_term; [rewrite Rabs_pos_eq | rewrite Rabs_left];
      lra. }
  assert (Sizes : forall js, 0 <= sizes js) by (intros; apply sum_over_nonneg; auto using Rabs_pos).
  pose proof (Sizes positives) as Pp. pose proof (Sizes negatives) as Pn.
  eapply Rle_trans; [apply last_rounding with (2 := Hr)
    (error := Rabs (above - sizes positives) + Rabs (below - sizes negatives));
    clear; by_cases; lra |].
  assert (roundoff t * Rabs (sizes positives + -1 * sizes negatives) <=
    roundoff t * (sizes positives + sizes negatives))
    by (apply Rmult_le_compat_l, Rabs_le; lra).
  unfold saved_bound, one_sign_bound, gradient_underflow. fold sizes widened.
  set (gradients := sum_over _ _).
  destruct (underflow_from t a order k usable_exp some_terms is_bounded gradients) as
    (? & ? & Share);
    [apply sum_over_nonneg; auto using Rabs_pos |].
  apply (Rmult_le_pos (min_normal t * (4 * gradients + 6 * IZR k))) in Share; lra.
Qed.

End LogSpace.

Example log_space_gradient_error_example :
  let input g := nearest F32 (nearest F32 (ln (Rabs g)) - nearest BF16 2.3) in
  let above := rounded_exp F32 (1 + rounded_log_add_exp F32 (input 3) (input 4)) in
  let below := rounded_exp F32 (1 + input (-5)) in
  Rabs (nearest F32 (above - below) - sum_over [3; 4;
    -5] (gradient_term 1 (fun g => g) (fun _ => 2.3)))
  <= saved_bound F32 BF16 2 2 1 Tree 2 (fun g => g) (fun _ => 2.3) [3; 4] [-5].
Proof.
  intros input above below.
  assert (forall g, exists log, accurate F32 2 (ln (Rabs g)) log /\
    rounds F32 (log - nearest BF16 2.3) (input g))
    by (eexists; split; [apply nearest_accurate; lra | apply nearest_rounds]).
  apply (log_space_gradient_error F32 BF16 2 2 1 Tree 2 _ _ (fun _ => nearest BF16 2.3))
    with (positives := [3; 4]) (negatives := [-5]) (above := above) (below := below);
    auto using two_ulps_are_usable, short_gradient_is_bounded, nearest_rounds; try easy;
    try (unfold how_many; simpl; lra).
  1, 2: intros j Hj; split; [simpl in Hj; lra | apply rounded_is_saved].
  - right. exists input, (Merge (Term (input 3)) (Term (input 4))). eexists.
    do 4 (split; [easy |]). split; [apply rounded_pair | apply rounded_exp_of].
  - right. exists input, (Term (input (-5))). eexists. do 4 (split; [easy |]).
    split; [apply convert, rounds_exactly | apply rounded_exp_of].
Qed.
