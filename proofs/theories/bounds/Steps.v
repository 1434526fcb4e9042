(** The steps that the softmax family and the gradient share: an exp of a difference, and a
    division. Each may underflow. *)

From Interval Require Import Tactic.
From Tileproof.Bounds Require Export Closeness Gates RowFormulas Grades.

(** [f] is the format [t], or that format in an execution in which nothing underflows. *)
Definition stands_for f (t : format) :=
  wide f /\ roundoff f = roundoff t /\ min_normal f <= min_normal t.

Lemma wide_format (t : format) : t <> F16 -> stands_for t t.
Proof. split; [now apply formats_are_wide | lra]. Qed.

Lemma any_format (t : format) : stands_for (without_underflow t) t.
Proof. sane t. split; [apply without_underflow_is_wide | split; easy || (now simpl in *; lra)]. Qed.

(** * exp *)

(** The argument has three roundings. *)
Definition exp_of f a gap power := exists argument,
  Rabs (argument - gap) <= gamma f 3 * Rabs gap + 3 * loss f /\ accurate_exp f a argument power.

Lemma gamma_3 f : 3 * roundoff f <= gamma f 3 <= / 64.
Proof. sane f. pose proof (gamma_small f 3). lra. Qed.

Lemma plain_exp f a gap argument power : rounds f gap argument -> accurate_exp f a argument power ->
  exp_of f a gap power.
Proof.
  sane f. intros Hg%rounds_error Hp. exists argument. split; [| easy]. pose proof (gamma_3 f).
  assert (roundoff f * Rabs gap <= gamma f 3 * Rabs gap)
    by (apply Rmult_le_compat_r; [apply Rabs_pos | lra]).
  lra.
Qed.

Theorem exp_by_exp2 f a gap difference x power :
  rounds f gap difference -> times_constant f (/ ln 2) difference x ->
  accurate_exp f a (x * ln 2) power -> exp_of f a gap power.
Proof.
  sane f. intros Hd Hx Hp. assert (L : 0.69 <= ln 2 <= 0.7) by (split; interval).
  apply (approximates_rounds _ _ _ _ _ _ (approximates_itself f gap)) in Hd.
  apply (approximates_times _ _ _ 1.5 _ _ _ _ Hd) in Hx as (c & e & E & Fc & He);
    [| split; interval].
  exists (x * ln 2). split; [| easy].
  replace (x * ln 2 - gap) with ((c - 1) * gap + e * ln 2) by (rewrite E; field; lra).
  apply abs_sum.
  - apply abs_product, Rle_refl. apply factor_growth; [apply factor_le with (1 := Fc) |]; lra.
  - eapply Rle_trans; [apply abs_product with (1 := He) (b := 0.7), Rabs_le |]; lra.
Qed.

Example exp_by_exp2_example :
  exp_of F32 2 (-3) (nearest F32 (exp (nearest F32 (-3 * nearest F32 (/ ln 2)) * ln 2))).
Proof.
  eapply exp_by_exp2; [apply rounds_exactly | apply rounded_constant | apply nearest_exp; lra].
Qed.

Definition rounded_exp t gap := nearest t (exp (nearest t gap)).

Lemma rounded_exp_of (t : format) gap : exp_of t 2 gap (rounded_exp t gap).
Proof. eapply plain_exp; [apply nearest_rounds | apply nearest_exp; lra]. Qed.

Definition in_exp f a := gamma f (2 * a) + 3 * loss f.

Lemma in_exp_range f a : usable f a -> roundoff f <= in_exp f a <= / 60.
Proof.
  sane f. pose proof (loss_small f). intros Ha. pose proof (exp_cost f a Ha).
  apply usable_range in Ha. pose proof (gamma_above f (2 * a)). unfold in_exp. lra.
Qed.

(** Only the exp of a large gap loses anything. *)
Lemma exp_of_split f a gap power : usable f a -> exp_of f a gap power -> exists c k,
  power = exp gap * c + k /\ factor (in_exp f a + gamma f 3 * Rabs gap) c /\
  Rabs k <= min_normal f /\ (k = 0 \/ gap <= -6).
Proof.
  sane f. pose proof (loss_small f). intros Ha (x & Hx & (c & k & -> & Hc & Hk & Small)%exp_split);
    [| easy].
  apply usable_range in Ha. exists (exp (x - gap) * c), k. split.
  { rewrite <- Rmult_assoc, <- exp_plus. do 3 f_equal. ring. }
  split.
  { apply relative_gamma in Hc; [| lra].
    apply factor_le with (1 := factor_mul _ _ _ _ (factor_exp _ _ Hx) Hc). unfold in_exp. lra. }
  split; [apply Rabs_le; lra |]. destruct Small as [| Small]; [now left | right].
  assert (Low : x < -7).
  { apply exp_lt_inv, Rle_lt_trans with (/ 2000); [| interval]. pose proof (exp_pos x) as P.
    clear - Small P Ha H0 H3. nra. }
  assert (gamma f 3 * Rabs gap <= / 64 * Rabs gap)
    by (apply Rmult_le_compat_r; [apply Rabs_pos | apply gamma_3]).
  apply Rabs_le_inv in Hx. by_cases; lra.
Qed.

Lemma close_positive l m x c : 0 <= x -> 0 <= l -> 0 <= m -> factor (l + m) c ->
  close l x x (x * exp m) (x * c).
Proof.
  intros Hx Hl Hm Hc%(close_factor _ x). rewrite (Rabs_pos_eq x) in Hc by easy.
  apply close_trade with (1 := Hc); [easy | pose proof (exp_from_1 m Hm); nra |].
  rewrite exp_plus. lra.
Qed.

Lemma in_argument_nonneg f gap : 0 <= gamma f 3 * Rabs gap.
Proof. sane f. pose proof (gamma_3 f). apply Rmult_le_pos; [lra | apply Rabs_pos]. Qed.

Lemma exp_of_close f a gap power : usable f a -> exp_of f a gap power -> exists lost,
  close (in_exp f a) (exp gap) (exp gap) (exp (gap + gamma f 3 * Rabs gap) + lost) power /\
  0 <= lost <= min_normal f /\ (lost = 0 \/ gap <= -6).
Proof.
  sane f. intros Ha (c & k & -> & Hc & Hk & Small)%exp_of_split; [| easy].
  apply in_exp_range in Ha. exists (Rabs k). split.
  - apply close_loses, Rle_refl. rewrite exp_plus.
    apply close_positive; [left; apply exp_pos | lra | apply in_argument_nonneg | easy].
  - split; [auto using Rabs_pos |]. destruct Small as [-> |]; auto using Rabs_R0.
Qed.

(** An error that grows with the distance stops mattering where the exp vanishes. *)
Lemma vanishing (t : format) p e d : 0 <= p <= exp (- d) -> 0 <= e <= 1 ->
  p * exp (e * d) <= exp (e * Rmin d (vanishing_distance t)) * (p + min_normal t / 2).
Proof.
  sane t. intros Hp He. set (v := vanishing_distance t).
  assert (Tiny : exp (- v) <= min_normal t / 2)
    by (unfold v; destruct t; simpl; apply Rminus_le; interval).
  destruct (Rle_dec d v).
  { rewrite Rmin_left by easy. rewrite Rmult_comm. apply Rmult_le_compat_l; [left; apply exp_pos |].
    lra. }
  rewrite Rmin_right by lra. apply Rle_trans with (exp (e * v) * exp (- v)).
  - apply Rle_trans with (exp (- d) * exp (e * d));
      [apply Rmult_le_compat_r; [left; apply exp_pos | easy] |].
    rewrite <- !exp_plus. apply exp_le. clear - He n. nra.
  - apply Rmult_le_compat_l; [left; apply exp_pos | lra].
Qed.

Lemma vanishing_distance_pos t : 0 < vanishing_distance t.
Proof. destruct t; simpl; lra. Qed.

(** * Division *)

(** Within 2 ULP, or by a reciprocal that is. *)
Definition divides f x y r :=
  accurate f 2 (x / y) r \/ exists reciprocal, accurate f 2 (1 / y) reciprocal /\
    rounds f (x * reciprocal) r.

Lemma close_accurate f l x s b v r : close l x s b v -> accurate f 2 v r ->
  close (l + 4 * roundoff f) x s (b + min_normal f) r.
Proof.
  sane f. intros Hv (c & e & -> & Hc & He)%log_split; [| split; lra].
  apply close_step with v; try easy; try lra.
  replace (v * c + e - v) with ((c - 1) * v + e) by ring.
  apply abs_sum, He. apply abs_product; lra.
Qed.

(** The divisor is a sum of at least 1, with the factor [c]. *)
Lemma divides_close f l m x s b v sum c r :
  close l x s b v -> 1 <= sum -> factor m c -> divides f v (sum * c) r ->
  close (l + m + 5 * roundoff f) (x / sum) (s / sum) (b / sum + min_normal f * (b + 1)) r.
Proof.
  sane f. intros Hv Hsum Hc%factor_inv%(close_factor _ (/ sum)) Hr.
  rewrite <- Rinv_mult, Rabs_pos_eq in Hc by (left; apply Rinv_0_lt_compat; lra).
  destruct (close_sizes _ _ _ _ _ Hv) as [Hb _].
  assert (0 <= min_normal f * b) by (apply Rmult_le_pos; lra).
  destruct Hr as [Hr | (reciprocal & Hi & Hr)].
  - eapply close_le; [eapply close_accurate, Hr; apply close_mul; eassumption | lra ..].
  - unfold Rdiv in Hi. rewrite Rmult_1_l in Hi. eapply close_le.
    + eapply close_rounds, Hr. apply close_mul with (1 := Hv), close_accurate with (1 := Hc), Hi.
    + lra.
    + lra.
Qed.
