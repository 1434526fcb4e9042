(** logsumexp, log-softmax and softmax of one line.

    The theorems take any sum that [is_within] a factor, so they hold too for one that may drift. *)

From Interval Require Import Tactic.
From Tileproof.Bounds Require Export RowSum.

(** * Logarithms *)

(** By a log, or by a log2 and a product. *)
Definition log_of f b s log := accurate f b (ln s) log \/
  exists binary, accurate f b (ln s / ln 2) binary /\ times_constant f (ln 2) binary log.

Lemma log_of_split f b s log : usable f b -> log_of f b s log -> exists c e,
  log = ln s * c + e /\ Rabs (c - 1) <= gamma f (2 * b + 2) /\ Rabs e <= 2 * min_normal f.
Proof.
  sane f. intros Hb Hl. pose proof (usable_range _ _ Hb).
  destruct Hl as [(c & e & E & Hc & He)%log_split |
    (binary & (c & e & -> & Hc & He)%log_split & held & Hh & Hl)]; try easy.
  { exists c, e. pose proof (gamma_above f (2 * b + 2)). lra. }
  assert (L : 0.69 <= ln 2 <= 0.7) by (split; interval).
  apply rounds_normal in Hh as (d & Fd & ->); [| right; rewrite Rabs_pos_eq; lra].
  apply (step_split f true) in Hl as (r & k & -> & Fr & Hr & Hk & _). simpl in Fr.
  exists (c * (d * r)), (e * (ln 2 * d * r) + k). split; [field; lra |]. split.
  - pose proof (factor_growth _ _ (factor_mul _ _ _ _ Fd Fr) ltac:(lra)) as Hd.
    replace (roundoff f + _) with (2 * roundoff f) in Hd by ring.
    apply Rle_trans with (1 := compound_spec _ _ _ _ Hc Hd), le_quotient; [lra |].
    destruct (growth_spec (2 * roundoff f)) as [E _]; [lra |].
    pose proof (growth_above (2 * roundoff f) ltac:(lra)) as G. unfold compound.
    set (g := growth _) in *. set (x := 2 * b * roundoff f) in *.
    replace ((2 * b + 2) * roundoff f) with (x + 2 * roundoff f) by (unfold x; ring).
    assert (0 <= x * x * (1 + g)) by (apply Rmult_le_pos; [apply Rle_0_sqr | lra]).
    assert (0 <= x * g) by (apply Rmult_le_pos; lra).
    pose proof (f_equal (Rmult x) E). lra.
  - apply (factor_range (/ 256)) in Fd; [| lra].
    apply Rle_trans with (min_normal f * (0.7 * 1.1 * 1.004) + loss f); [| lra].
    apply abs_sum; [| easy]. repeat apply abs_product; try easy; apply Rabs_le; lra.
Qed.

Section Results.
Variables (f : arithmetic) (t : format) (a b in_sum m s : R) (k : Z) (xs : list R).
Hypothesis in_format : stands_for f t.
Hypothesis is_maximum : In m xs /\ forall x, In x xs -> x <= m.
Hypothesis few_inputs : count xs <= IZR k.
Hypothesis sum_is_within : is_within in_sum xs m s.

Lemma shifted_range : 0 <= log_sum_exp xs - m <= ln (IZR k).
Proof.
  destruct is_maximum as [Hm All%Forall_forall]. assert (Hn : xs <> []) by now intros ->.
  pose proof (ln_count xs _ Hn few_inputs). pose proof (term_below _ _ Hm).
  pose proof (below_maximum m xs Hn All). lra.
Qed.

(** [r] rounds the sum of [log], with either sign, and a part that may itself be rounded. *)
Lemma logarithm_error log y v r : usable f b -> roundoff t <= in_sum -> log_of f b s log ->
  Rabs (v - y) <= Rabs (log - (log_sum_exp xs - m)) + roundoff f * Rabs y + loss f ->
  rounds f v r -> Rabs (r - y) <= logarithm_bound t b k in_sum y.
Proof.
  sane f. destruct in_format as (Hw & Eu & _), sum_is_within as (c & Hc & Es).
  unfold logarithm_bound, gamma. rewrite <- Eu. fold (gamma f 4) (gamma f (2 * b + 2)).
  intros Hb Least (d & e & -> & Hd & He)%log_of_split Hv Hr; [| easy]. pose proof shifted_range.
  assert (Hs : Rabs (ln s - (log_sum_exp xs - m)) <= in_sum).
  { rewrite Es, ln_mult, ln_exp by eauto using exp_pos, factor_pos.
    apply factor_ln, Rabs_le_inv in Hc. apply Rabs_le. lra. }
  eapply scaled_error with (size := ln (IZR k)) in Hs; [| apply Rabs_le; lra | exact Hd].
  assert (0 <= gamma f (2 * b + 2) * (ln (IZR k) + in_sum))
    by (apply Rmult_le_pos; [apply Rle_trans with (2 := Hd), Rabs_pos | lra]).
  set (in_log := in_sum + _) in *. assert (Log : roundoff f <= in_log) by (unfold in_log; lra).
  assert (Near : Rabs (v - y) <= in_log + roundoff f * Rabs y + 3 * min_normal f).
  { pose proof (abs_sum _ _ _ _ Hs He) as Sum.
    replace (ln s * d - (log_sum_exp xs - m) + e) with (ln s * d + e - (log_sum_exp xs - m))
      in Sum by ring.
    lra. }
  apply Rle_trans with (1 := last_rounding _ _ _ _ _ Near Hr). pose proof (Rabs_pos y) as Py.
  assert (4 * roundoff f * (Rabs y + in_log) <= gamma f 4 * (Rabs y + in_log))
    by (apply Rmult_le_compat_r, gamma_above; lra).
  assert (roundoff f * roundoff f <= roundoff f * in_log) by (apply Rmult_le_compat_l; lra).
  assert (Small : forall z, 0 <= z -> roundoff f * z <= z) by (clear - H0; intros; nra).
  pose proof (Rmult_le_pos _ _ (Rlt_le _ _ H) Py) as P. pose proof (Small _ P).
  pose proof (Small (min_normal f)). unfold wide in Hw. lra.
Qed.

Theorem log_sum_exp_error log r : usable f b -> roundoff t <= in_sum ->
  log_of f b s log -> rounds f (m + log) r ->
  Rabs (r - log_sum_exp xs) <= logarithm_bound t b k in_sum (log_sum_exp xs).
Proof.
  sane f. intros Hb Least Hl. apply logarithm_error with log; try easy.
  replace (m + log - _) with (log - (log_sum_exp xs - m)) by ring.
  pose proof (Rmult_le_pos _ _ (Rlt_le _ _ H) (Rabs_pos (log_sum_exp xs))). lra.
Qed.

Theorem log_softmax_error x gap log r : usable f b -> roundoff t <= in_sum -> In x xs ->
  rounds f (x - m) gap -> log_of f b s log -> rounds f (gap - log) r ->
  Rabs (r - (x - log_sum_exp xs)) <= logarithm_bound t b k in_sum (x - log_sum_exp xs).
Proof.
  sane f. intros Hb Least Hx%is_maximum Hg%rounds_error Hl.
  apply logarithm_error with log; try easy. pose proof shifted_range.
  replace (gap - log - _) with (- (log - (log_sum_exp xs - m)) + (gap - (x - m))) by ring.
  rewrite Rplus_assoc. apply abs_sum; [rewrite Rabs_Ropp; lra |].
  apply Rle_trans with (1 := Hg), Rplus_le_compat_r, Rmult_le_compat_l; [| rewrite !Rabs_left1];
    lra.
Qed.

(** * Probabilities *)

(** The exp is taken at some shift [n] and rescaled. With [n = m] that step may be left out. *)
Theorem softmax_error x n first power r : usable f a -> x <= n ->
  exp_of f a (x - n) first -> rescaled f a n m first power -> divides f power s r ->
  in_probability t a in_sum (m - x) < 1 ->
  let y := exp (x - log_sum_exp xs) in Rabs (r - y) <= probability_bound t a in_sum y (m - x).
Proof.
  sane f. destruct in_format as (_ & Eu & Eta), sum_is_within as (c & Hc & Es). rewrite Es.
  intros Ha Hx (lost & Hf & Hlost & _)%exp_of_close Hp Hr Hl y; [| easy].
  pose proof (gamma_3 f) as G. pose proof (proj1 Hp) as Hn. rewrite Rabs_left1 in Hf by lra.
  set (high := exp (x - n + _)) in Hf.
  apply rescaled_close with (l := in_exp f a) (x := exp (x - n)) (size := exp (x - n))
    (high := high) (weights := 1) (lost := 0) in Hp; try easy; try lra.
  2: { split; [left; apply exp_pos | apply exp_le_1; clear - G Hx; nra]. }
  2: { apply close_le with (1 := Hf); lra. }
  set (p := exp (- (m - x))). set (far := gamma f 3 * Rmin (m - x) (vanishing_distance t)).
  assert (Hp1 : 0 < p <= 1) by (split; [apply exp_pos | apply exp_le_1; lra]).
  assert (Far : 0 <= far)
    by (pose proof (vanishing_distance_pos t); apply Rmult_le_pos; [| apply Rmin_glb]; lra).
  replace (exp (x - n) * _) with p in Hp by (unfold p; rewrite <- exp_plus; f_equal; ring).
  replace (high * _) with (p * exp (gamma f 3 * (m - x))) in Hp
    by (unfold high, p; rewrite <- !exp_plus; f_equal; ring).
  pose proof (vanishing t p (gamma f 3) (m - x) ltac:(fold p; lra) ltac:(lra)) as Vanishes.
  fold far in Vanishes. pose proof (proj1 Hp) as Size. set (l := _ + roundoff f) in Hp, Size.
  apply close_trade with (m := l + far) (c := p + 3.5 * min_normal t) in Hp; try lra.
  2: { rewrite (exp_plus l), (Rmult_assoc (exp l)).
       apply Rmult_le_compat_l; [left; apply exp_pos |].
    apply exp_from_1, (Rmult_le_compat_r (min_normal t)) in Far; lra. }
  assert (Sum : 1 <= exp (log_sum_exp xs - m)) by apply exp_from_1, shifted_range.
  apply divides_close with (1 := Hp) (2 := Sum) (3 := Hc) in Hr.
  assert (Ey : p / exp (log_sum_exp xs - m) = y)
    by (unfold Rdiv, p, y; rewrite <- exp_Ropp, <- exp_plus; f_equal; ring).
  rewrite Rdiv_plus_distr, Ey in Hr. apply close_error with (1 := Hr).
  - split; [| easy]. unfold in_probability, gamma. rewrite <- Eu.
    fold (gamma f 3) (gamma f (4 * a + 8)) far. apply usable_range in Ha.
    pose proof (gamma_plus f (2 * a) (2 * a)). pose proof (gamma_plus f (2 * a + 2 * a) 8) as Steps.
    replace (2 * a + 2 * a + 8) with (4 * a + 8) in Steps by ring.
    pose proof (gamma_above f 8). pose proof (loss_small f). unfold l, in_exp. lra.
  - destruct (is_sane t) as (? & ? & ? & _).
    assert (3.5 * min_normal t / exp (log_sum_exp xs - m) <= 3.5 * min_normal t)
      by (apply quotient_le; [| rewrite <- Rmult_1_r at 1; apply Rmult_le_compat_l]; lra).
    assert (min_normal f * (p + 3.5 * min_normal t + 1) <= min_normal t * 2.5)
      by (apply Rmult_le_compat; lra).
    lra.
Qed.

End Results.

Local Ltac of_short_line :=
  try first [now apply wide_format | apply row_sum_error_example | apply two_ulps_are_usable |
    apply short_sum_range | apply nearest_rounds | apply rounded_exp_of |
    left; apply nearest_accurate; lra | unfold count; simpl; lra |
    split; [simpl; tauto | intros ? [<- | [<- | []]]; lra]].

Example log_sum_exp_error_example :
  Rabs (nearest F32 (2 + nearest F32 (ln rounded_row_sum)) - log_sum_exp [1; 2]) <=
    logarithm_bound F32 2 2 (in_row_sum F32 2 Tree 2) (log_sum_exp [1; 2]).
Proof.
  apply log_sum_exp_error with F32 2 rounded_row_sum (nearest F32 (ln rounded_row_sum));
    of_short_line.
Qed.

Example log_softmax_error_example :
  let y := 1 - log_sum_exp [1; 2] in
  Rabs (nearest F32 (nearest F32 (1 - 2) - nearest F32 (ln rounded_row_sum)) - y) <=
    logarithm_bound F32 2 2 (in_row_sum F32 2 Tree 2) y.
Proof.
  apply log_softmax_error with F32 2 rounded_row_sum (nearest F32 (1 - 2))
    (nearest F32 (ln rounded_row_sum)); of_short_line.
Qed.

Example softmax_error_example :
  let y := exp (1 - log_sum_exp [1; 2]) in
  Rabs (nearest F32 (rounded_exp F32 (1 - 2) / rounded_row_sum) - y) <=
    probability_bound F32 2 (in_row_sum F32 2 Tree 2) y (2 - 1).
Proof.
  apply (softmax_error F32 F32 2 _ 2 rounded_row_sum 2 [1; 2]) with (n := 2)
    (first := rounded_exp F32 (1 - 2)) (power := rounded_exp F32 (1 - 2)); of_short_line.
  - apply not_rescaled, two_ulps_are_usable.
  - pose proof short_sum_range. unfold in_probability. set (in_sum := in_row_sum _ _ _ _) in *.
    unfold gamma, growth. simpl. rewrite Rmin_left; lra.
Qed.
