(** Partial results as pairs (m, s) that stand for m + ln s, where m is the largest of their inputs.

    A merge rescales both sums to the larger maximum and adds them. This file bounds m + ln s for
    any tree of up to 2^64 inputs, given how a sum is rescaled. Exps, products and sums may all
    underflow: in a [wide] format, what they lose is below the second-order part of γ. *)

From Interval Require Import Tactic.
From Tileproof.Bounds Require Export LogSumExp ScanFormulas.

Definition most_terms := 2 ^ 64.

Definition wide f := 2 ^ 70 * min_normal f <= roundoff f * roundoff f.

Lemma formats_are_wide (t : format) : t <> F16 -> wide t.
Proof. destruct t; try easy; unfold wide; simpl; lra. Qed.

Lemma without_underflow_is_wide f : wide (without_underflow f).
Proof. unfold wide. simpl. nra. Qed.

(** [rescale m n s p]: the sum [s] at shift [m] becomes [p] when it meets one at shift [n].
    A result of no terms has the shift [lowest], which is below every input. *)
Inductive pair_of f (rescale : R -> R -> R -> R -> Prop) lowest : tree -> R -> R -> Prop :=
| no_terms : pair_of f rescale lowest Nothing lowest 0
| one_term x : lowest <= x -> pair_of f rescale lowest (Term x) x 1
| two_pairs l r m n s t p q sum :
    pair_of f rescale lowest l m s -> pair_of f rescale lowest r n t ->
    rescale m n s p -> rescale n m t q -> rounds f (p + q) sum ->
    pair_of f rescale lowest (Merge l r) (Rmax m n) sum.

(** A product with an exp whose argument has the relative error [e]. *)
Definition times_exp f a e m n s p := exists argument power,
  Rabs (argument - (m - Rmax m n)) <= e * (Rmax m n - m) + 3 * loss f /\
  accurate_exp f a argument power /\ rounds f (s * power) p.

(** [v] is between [low] and [high], but for a factor of size [l] and [lost] more. *)
Definition between l lost low high v := 0 <= v /\
  exp (- l) * (low - lost) <= v <= exp l * (high + lost).

Lemma between_le l m low high v : between l 0 low high v -> l <= m -> 0 <= low -> 0 <= high ->
  between m 0 low high v.
Proof.
  intros (? & ? & ?) ? ? ?.
  assert (exp l <= exp m /\ exp (- m) <= exp (- l)) as [] by (split; apply exp_le; lra).
  repeat split; nra.
Qed.

Lemma between_rounds f l lost low high v r : between l lost low high v -> rounds f v r ->
  0 <= l -> l + roundoff f <= most_in_merges ->
  between (l + roundoff f) (lost + 2 ^ 58 * loss f) low high r.
Proof.
  sane f. intros (Hv & Low & High) Hr Hl Hm. split; [eapply rounds_nonneg; eassumption |].
  apply rounds_split in Hr as (c & e & -> & [Cl Ch] & _ & He%Rabs_le_inv & _).
  set (u := roundoff f) in *.
  assert (Hb : 1 <= 2 ^ 58 * exp (- (l + u))).
  { apply Rle_trans with (2 ^ 58 * exp (- 40)); [interval |].
    apply Rmult_le_compat_l; [lra | apply exp_le; unfold most_in_merges in Hm; lra]. }
  assert (Hc : exp (- (l + u)) <= exp (l + u)) by (apply exp_le; lra).
  pose proof (exp_pos (- u)). pose proof (exp_pos u).
  assert (exp (- (l + u)) * (low - lost) <= v * c)
    by (rewrite Ropp_plus_distr, exp_plus; clear - Hv Low Cl H6; nra).
  assert (v * c <= exp (l + u) * (high + lost)) by (rewrite exp_plus; clear - Hv High Ch H7; nra).
  assert (loss f <= 2 ^ 58 * exp (- (l + u)) * loss f <= 2 ^ 58 * exp (l + u) * loss f)
    by (clear - Hb Hc H1; nra).
  lra.
Qed.

Lemma between_absorbs l lost low high v : between l lost low high v -> 0 <= lost <= / 2 ->
  1 <= low -> 1 <= high ->
  between (l + 2 * lost) 0 low high v.
Proof.
  intros (Hv & Low & High) Hl ? ?. split; [easy |].
  rewrite Ropp_plus_distr, !exp_plus, !Rmult_assoc.
  pose proof (exp_tangent (2 * lost)) as Up. pose proof (exp_below (- (2 * lost))) as Down.
  assert (exp (- (2 * lost)) <= 1 - lost) by (apply Rmult_le_reg_r with (1 + 2 * lost); nra).
  split; [apply Rle_trans with (2 := Low) | apply Rle_trans with (1 := High)];
    (apply Rmult_le_compat_l; [left; apply exp_pos | clear Low High Down; nra]).
Qed.

Lemma exp_cost f a : usable f a -> 0 <= gamma f (2 * a) <= / 63.
Proof.
  sane f. intros Ha%usable_range. unfold gamma.
  pose proof (growth_above (2 * a * roundoff f)).
  pose proof (growth_at_most (2 * a * roundoff f) (/ 64)). lra.
Qed.

Lemma exp_factor f a c : usable f a -> Rabs (c - 1) <= 2 * a * roundoff f ->
  factor (gamma f (2 * a) - roundoff f * roundoff f / 8) c.
Proof.
  sane f. intros Ha%usable_range Hc. eapply factor_le; [apply factor_relative; [| exact Hc]; lra |].
  unfold gamma. nra.
Qed.

Lemma rescaled_between f a e m n s p l xs :
  usable f a -> 0 <= e <= 1 -> times_exp f a e m n s p ->
  Forall (fun x => x <= m) xs -> count xs <= most_terms ->
  between l 0 (power_sum (1 + e) m xs) (power_sum (1 - e) m xs) s ->
  let size := l + (3 * loss f + gamma f (2 * a)) + roundoff f in 0 <= l -> size <= most_in_merges ->
  between size (2 * most_terms * min_normal f + 2 ^ 58 * loss f)
    (power_sum (1 + e) (Rmax m n) xs) (power_sum (1 - e) (Rmax m n) xs) p.
Proof.
  sane f. intros Ha He (g & t & Hg%Rabs_le_inv & Ht & Hp) Hm Hk (Hs & Low & High) size Hl Hsize.
  pose proof (exp_cost f a Ha) as Cost. apply between_rounds with (s * t); try easy; [| lra].
  pose proof (proj1 Ht) as Pt.
  apply exp_split in Ht as (c & k & Et & Hc%exp_factor & Hl' & _); try easy.
  apply factor_le with (m := gamma f (2 * a)) in Hc; [| nra].
  rewrite !(power_sum_shift _ m (Rmax m n)), Rminus_0_r, Rplus_0_r in *.
  assert (HL : 0 <= power_sum (1 + e) m xs <= most_terms).
  { split; [apply power_sum_nonneg | apply Rle_trans with (2 := Hk), power_sum_count;
      [lra | easy]]. }
  assert (HH : 0 <= power_sum (1 - e) m xs <= most_terms).
  { split; [apply power_sum_nonneg | apply Rle_trans with (2 := Hk), power_sum_count;
      [lra | easy]]. }
  set (w := 3 * loss f + gamma f (2 * a)) in *. set (gap := m - Rmax m n) in *.
  assert (Hw : 1 / 2 <= exp (- w) /\ 1 <= exp w).
  { pose proof (exp_tangent w). pose proof (exp_tangent (- w)). unfold w in *. lra. }
  assert (Tt : exp (- w) * exp ((1 + e) * gap) <= exp g * c <= exp w * exp ((1 - e) * gap)).
  { pose proof (factor_pos _ _ Hc). apply factor_ln, Rabs_le_inv in Hc.
    rewrite <- (exp_ln c), <- !exp_plus by easy. split; apply exp_le; unfold w, gap in *; lra. }
  split; [clear - Hs Pt; nra |]. rewrite Ropp_plus_distr, !(exp_plus _ w), (exp_plus _ (- w)).
  set (low := power_sum (1 + e) m xs) in *. set (high := power_sum (1 - e) m xs) in *.
  set (eta := min_normal f) in *.
  assert (0 <= low * eta <= most_terms * eta /\ 0 <= high * eta <= most_terms * eta) as [Bl Bh]
    by (clear - HL HH H1 H2; nra).
  split.
  - apply Rle_trans with (exp (- l) * (low * t)); [| clear - Low Pt; nra].
    rewrite Rmult_assoc. apply Rmult_le_compat_l; [left; apply exp_pos |].
    assert (M : low * (exp (- w) * exp ((1 + e) * gap) - eta) <= low * t)
      by (apply Rmult_le_compat_l; lra).
    clear - M Bl Hw. nra.
  - apply Rle_trans with (exp l * (high * t)); [clear - High Pt; nra |].
    rewrite Rmult_assoc. apply Rmult_le_compat_l; [left; apply exp_pos |].
    assert (M : high * t <= high * (exp w * exp ((1 - e) * gap) + eta))
      by (apply Rmult_le_compat_l; lra).
    clear - M Bh Hw. nra.
Qed.

Definition per_merge f a := gamma f (2 * a) + gamma f 2.

Lemma two_roundings f : 2 * roundoff f + 4 * (roundoff f * roundoff f) <= gamma f 2.
Proof. sane f. destruct (growth_spec (2 * roundoff f)); unfold gamma; lra. Qed.

Lemma per_merge_nonneg f a : usable f a -> 0 <= per_merge f a.
Proof. sane f. intros Ha%exp_cost. pose proof (two_roundings f). unfold per_merge. nra. Qed.

Section Trees.
Variables (f : arithmetic) (a e lowest : R) (rescale : R -> R -> R -> R -> Prop).
Hypothesis usable_exp : usable f a.
Hypothesis is_wide : wide f.
Hypothesis small_argument_error : 0 <= e <= 1.
Hypothesis rescales : forall m n s p, rescale m n s p -> times_exp f a e m n s p.

Lemma shift_is_maximum t m s : pair_of f rescale lowest t m s ->
  lowest <= m /\ Forall (fun x => x <= m) (terms t) /\
    (In m (terms t) \/ terms t = [] /\ m = lowest /\ s = 0).
Proof.
  induction 1 as [| | l r m n s t p q sum _ (Lm & Am & Im) _ (Ln & An & In') Hp Hq Hs]; simpl.
  - repeat split; auto using Rle_refl.
  - repeat split; auto using Rle_refl.
  - pose proof (Rmax_l m n). pose proof (Rmax_r m n). split; [lra |]. split.
    { apply Forall_app. split; (eapply Forall_impl; [| eassumption]); simpl; intros; lra. }
    rewrite in_app_iff. destruct Im as [| (-> & -> & ->)], In' as [| (-> & -> & ->)].
    + left. apply Rmax_case; auto.
    + rewrite Rmax_left; auto.
    + rewrite Rmax_right; auto.
    + right. rewrite Rmax_left by lra. repeat split.
      apply rescales in Hp as (? & ? & _ & _ & Hp), Hq as (? & ? & _ & _ & Hq).
      rewrite Rmult_0_l in Hp, Hq.
      apply rounds_zero in Hp, Hq. subst. rewrite Rplus_0_r in Hs. now apply rounds_zero in Hs.
Qed.

Lemma sum_between t m s : pair_of f rescale lowest t m s ->
  count (terms t) <= most_terms -> INR (height t) * per_merge f a <= most_in_merges ->
  between (INR (height t) * per_merge f a) 0 (power_sum (1 + e) m (terms t)) (power_sum (1 -
    e) m (terms t)) s.
Proof.
  sane f. pose proof (per_merge_nonneg f a usable_exp) as Pc. intros Hp.
  induction Hp as [| | l r m n s t p q sum Pl IHl Pr IHr Hp Hq Hs]; intros Hk Hh.
  1, 2: unfold between, power_sum; simpl; rewrite ?(Rminus_diag_eq x x), ?Rmult_0_r, ?Rmult_0_l,
    ?Ropp_0, ?exp_0; lra.
  destruct (shift_is_maximum _ _ _ (two_pairs _ _ _ _ _ _ _ _ _ _ _ _ Pl Pr Hp Hq Hs))
    as (_ & _ & [Hin | (-> & _ & ->)]);
    [| unfold between, power_sum; simpl; lra].
  destruct (shift_is_maximum _ _ _ Pl) as (_ & Am & _), (shift_is_maximum _ _ _ Pr) as (_ & An & _).
  destruct (height_merge l r _ Pc) as (h & E & Hl & Hr). rewrite E in *. clear E.
  assert (0 <= h) by (apply Rle_trans with (2 := Hl), Rmult_le_pos; auto using pos_INR).
  assert (One : forall k, 1 <= power_sum k (Rmax m n) (terms (Merge l r))).
  { intros k. apply (power_sum_term k (Rmax m n)) in Hin.
    now rewrite Rminus_diag_eq, Rmult_0_r, exp_0 in Hin. }
  cbn [terms] in *. rewrite count_app in Hk. pose proof (count_nonneg (terms l)).
  pose proof (count_nonneg (terms r)).
  pose proof (two_roundings f). pose proof (exp_cost f a usable_exp). unfold wide in is_wide.
  assert (Hu : roundoff f * roundoff f <= / 65536) by (clear - H H0; nra).
  assert (Ec : per_merge f a = gamma f (2 * a) + gamma f 2) by easy.
  apply rescales in Hp, Hq.
  apply rescaled_between with (l := h) (xs := terms l) in Hp; try easy; try lra;
    [| eapply between_le; [apply IHl; lra | easy | apply power_sum_nonneg ..]].
  apply rescaled_between with (l := h) (xs := terms r) in Hq; try easy; try lra;
    [| eapply between_le; [apply IHr; lra | easy | apply power_sum_nonneg ..]].
  rewrite (Rmax_comm n) in Hq. set (lost := 2 * most_terms * min_normal f + 2 ^ 58 * loss f) in *.
  apply between_rounds with (l := h + (3 * loss f + gamma f (2 * a)) + roundoff f) (lost :=
    2 * lost)
    (low := power_sum (1 + e) (Rmax m n) (terms l ++ terms r))
    (high := power_sum (1 - e) (Rmax m n) (terms l ++ terms r)) in Hs; try lra;
    [| rewrite !power_sum_app; clear - Hp Hq; unfold between in *; lra].
  apply between_absorbs in Hs; auto; [| unfold lost, most_terms; lra].
  apply between_le with (1 := Hs); try apply power_sum_nonneg. unfold lost, most_terms. lra.
Qed.

Lemma pair_error t m s k : pair_of f rescale lowest t m s -> terms t <> [] ->
  count (terms t) <= k <= most_terms -> INR (height t) * per_merge f a <= most_in_merges ->
  let y := log_sum_exp (terms t) in
  0 <= y - m <= ln k /\ Rabs (ln s - (y - m)) <= INR (height t) * per_merge f a + e * ln k.
Proof.
  intros Hp Hn [Hk Hmost] Hh y.
  destruct (shift_is_maximum _ _ _ Hp) as (_ & All & [Hin%term_below | []]); [| easy].
  pose proof (below_maximum _ _ Hn All). pose proof (ln_count _ _ Hn Hk). fold y in Hin, H.
  split; [lra |].
  apply sum_between in Hp as (_ & Low & High); try lra.
  set (l := INR (height t) * per_merge f a) in *.
  destruct (power_mean e m _ small_argument_error Hn) as [L U]. fold y in L, U.
  apply (Rmult_le_compat_l (exp (- l))) in L; [| left; apply exp_pos].
  apply (Rmult_le_compat_l (exp l)) in U; [| left; apply exp_pos].
  rewrite <- exp_plus in L, U. rewrite Rminus_0_r in Low. rewrite Rplus_0_r in High.
  pose proof (Rle_trans _ _ _ L Low) as L'. pose proof (Rle_trans _ _ _ High U) as U'.
  apply ln_at_most in U'; [| apply Rlt_le_trans with (2 := L'), exp_pos]. apply ln_at_least in L'.
  clear L U Low High. apply Rabs_le. nra.
Qed.

End Trees.

(** A logarithm [v], known within [error] and then given the relative error [e]. *)
Lemma scaled_error v c exact size error e : Rabs (v - exact) <= error -> Rabs exact <= size ->
  Rabs (c - 1) <= e ->
  Rabs (v * c - exact) <= error + e * (size + error).
Proof.
  intros. replace (v * c - exact) with (v - exact + (c - 1) * (exact + (v - exact))) by ring.
  auto using abs_sum, abs_product.
Qed.

Lemma last_rounding f v y error r : Rabs (v - y) <= error -> rounds f v r ->
  Rabs (r - y) <= error + roundoff f * (Rabs y + error) + loss f.
Proof.
  intros Hv (c & e & -> & _ & Hc & He & _)%rounds_split.
  replace (v * c + e - y) with (v * c - y + e) by ring.
  auto using abs_sum, scaled_error, Rle_refl.
Qed.

Lemma log_split f b x r : usable f b -> accurate f b x r ->
  exists c e, r = x * c + e /\ Rabs (c - 1) <= 2 * b * roundoff f /\ Rabs e <= min_normal f.
Proof.
  sane f. intros Hb (c & e & E & Hc & He)%accurate_split; [| easy]. apply usable_range in Hb.
  exists c, e. repeat split; try easy. destruct He; nra.
Qed.
