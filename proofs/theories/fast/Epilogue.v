(** The estimates of [gmm/epilogue.rs] and the enclosures of [gmm/single/mod.rs], against the
    activation of the exact z.

    [s] is the exact |z|, and [size] the computed one. That it is within one rounding in binary64
    and three in binary32 is a hypothesis. Not covered: z = 0, the one-sided cases at ties, and the
    tests [is_far_from_ties] and [Grid::round]. *)

From Interval Require Import Tactic.
From Tileproof.Fast Require Export DoubleErrors Tails.

Definition signed (is_positive : bool) s := if is_positive then s else - s.

Definition estimate g (is_positive : bool) size :=
  fl ((if is_positive then size else 0) - fl (size * computed_tail F64 g size)).

Definition encloses middle error x :=
  fl32 (middle * - error + middle) <= x <= fl32 (middle * error + middle).

Definition single_middle g (is_positive : bool) size :=
  let tail := computed_tail F32 g size in
    fl32 (size * if is_positive then fl32 (LIFT - tail) else tail).

Definition single_error g (is_positive : bool) size :=
  fl32 ((if is_positive then 0 else computed_exponent F32 g size) * SMOOTH_ERROR_PER_EXPONENT +
    SMOOTH_ERROR_FIXED).

Lemma activate_by_tail g size s : is_size F64 g size ->
  activate g s = s * (1 - tail g s) /\ activate g (- s) = - (s * tail g s).
Proof.
  intros S. assert (Odd : argument g (- s) = - argument g s) by (destruct g; cbn [argument]; ring).
  destruct g; try (exfalso; unfold_far; lra); unfold activate, tail;
    rewrite ?Odd, ?logistic_opp, ?probability_opp; lra.
Qed.

Lemma tail_range g s : is_size F64 g s ->
  exp (- exponent g s) / 100 <= tail g s /\ (2 + exponent g s) * tail g s <= 1.01.
Proof.
  intros S. destruct (exponent_range F64 g s (or_intror eq_refl) S) as [E _].
  pose proof (exp_pos (- exponent g s)) as X.
  pose proof (logistic_tail_range _ E) as L. destruct g; cbn [tail exponent] in *; try lra.
  destruct (normal_tail_range s) as [T _]; [unfold_far; lra |]. split; [easy |].
  pose proof (exp_below (- (s * s / 2))) as Below. clear L S. revert T E X Below.
  generalize (s * s / 2). intros. nra.
Qed.

Lemma tail_moved g l size s : is_size F64 g size -> 0 <= l <= 2e-7 -> within l size s ->
  within (l * (1.3 + 3.1 * exponent g size)) (tail g size) (tail g s).
Proof.
  intros S L H. destruct (exponent_range F64 g size (or_intror eq_refl) S) as [E _].
  assert (P : 0 <= size) by (destruct S as [S _]; cbn [by_format] in S; lra).
  assert (A : within (3 * l) (argument g size) (argument g s)).
  { destruct g; cbn [argument]; try (count_roundings; lra).
    apply (within_le (3 * l + 0)); [| lra]. apply within_mul; [| apply exactly].
    apply within_plus;
      [easy | do 3 try (apply Rmult_le_pos; [| lra]); lra | count_roundings; lra ..]. }
  assert (Logistic : 0 <= argument g size ->
    within (l * (1.3 + 3.1 * argument g size)) (logistic (- argument g size))
      (logistic (- argument g s))).
  { intros Pa. apply within_error in A; [| lra ..]. pose proof (Rmult_le_pos _ _ (proj1 L) Pa).
    replace (- argument g s) with (- argument g size + (argument g size - argument g s)) by ring.
    apply logistic_shifted. linear. }
  destruct g; try exact (Logistic E). apply normal_tail_moved; try easy. unfold_far. lra.
Qed.

Lemma product_is_normal (t : format) g size : is_wide t -> is_size t g size ->
  400 * min_normal t <= size * (lift t * exp (- exponent g size)).
Proof.
  intros W S. destruct (wide_facts t W) as (_ & M & L), (size_facts t g size W S) as [P _].
  assert (N : 50 * min_normal t <= lift t * exp (- exponent g size)).
  { apply power_is_normal; [easy |]. pose proof (exponent_range t g size W S). destruct g; lra. }
  assert (X : exp (- exponent g size) <= lift t * exp (- exponent g size))
    by (pose proof (exp_pos (- exponent g size)); nra).
  set (p := lift t * _) in *. clearbody p. destruct (Rle_dec size 9); [| clear X; nra].
  destruct (exponent_small g size) as [A%Ropp_le_contravar%exp_monotone B]; [lra |].
  destruct (Rle_dec size 1) as [Small |].
  - apply B, Ropp_le_contravar, exp_monotone in Small. assert (0.1 <= exp (- (2))) by interval.
    assert (Q : 0.1 <= p) by lra. clear - Q P M. nra.
  - assert (1e-31 <= exp (- (70))) by interval. assert (Q : 1e-31 <= p) by lra. clear A B X N. nra.
Qed.

(** What both tiers know of the tail at the exact size. *)
Lemma exact_tail (t : format) g l s size :
  is_wide t -> is_size t g size -> 0 <= l <= 2e-7 -> within l s size ->
  let e := exponent g size in
  0 <= e <= by_format t 100 604 /\ 0.999 * size <= s /\ 0 <= tail g s /\
    (2 + e) * tail g s <= 1.012 /\
  3 * min_normal t <= s * (lift t * tail g s) /\
  within (l * (1.3 + 3.1 * e) + (by_format t 26 2400 + 6.1 * e) * roundoff t) (lift t * tail g s)
    (computed_tail t g size).
Proof.
  intros W S L H%within_sym e.
  destruct (wide_facts t W) as (_ & M & Lift), (size_facts t g size W S) as (P & _ & S64).
  assert (E : 0 <= e <= by_format t 100 604)
    by (pose proof (exponent_range t g size W S); unfold e; destruct g; lra).
  pose proof (tail_moved g l size s S64 L H) as Moved.
  destruct (tail_range g size S64) as [Low High].
  pose proof (product_is_normal t g size W S) as Normal.
  pose proof (tail_near t g size W S) as Near. fold e in Moved, Low, High, Normal, Near.
  clearbody e. pose proof (exp_pos (- e)) as X.
  assert (Ps : 0.999 * size <= s).
  { destruct H as (c & [C _]%(factor_range 0.001) & ->); [| lra].
    apply (Rmult_le_compat_l size) in C; lra. }
  assert (T : 0.999 * tail g size <= tail g s <= 1.0011 * tail g size).
  { destruct Moved as (c & [C D]%(factor_range 0.001) & ->);
      [apply (Rmult_le_compat_l (tail g size)) in C, D; lra |].
    assert (Most : e <= 604) by (clear - E; destruct t; simpl in E; lra). clear - Most L. nra. }
  split; [easy |]. split; [easy |]. split; [lra |]. split; [| split].
  - pose proof (Rmult_le_compat_l (2 + e) _ _ ltac:(lra) (proj2 T)). lra.
  - apply Rle_trans with (0.999 * size * (lift t * (exp (- e) / 101))); [lra |].
    apply Rmult_le_compat; [lra | apply Rmult_le_pos; lra | easy | apply Rmult_le_compat_l; lra].
  - refine (within_trans _ _ _ _ _ _ Near). apply within_sym in Moved. clear Near. count_roundings.
    lra.
Qed.

(** [y] keeps its stated error, and the ends that [enclose] forms from it are either side of [x]. *)
Definition estimates y x :=
  let radius := fl (Rabs y * ESTIMATE_ERROR) in
  Rabs (y - x) <= ESTIMATE_ERROR * Rabs x /\ fl (y - radius) <= x <= fl (y + radius).

Lemma estimates_with_room y x : 2 * min_normal F64 <= Rabs x ->
  Rabs (y - x) <= 8100 * u * Rabs x -> estimates y x.
Proof.
  change (min_normal F64) with eta. intros X E. pose proof (abs_near _ _ _ E).
  pose proof (abs_between x). unfold estimates, ESTIMATE_ERROR.
  pose proof (fl_close (Rabs y * (1 / 2 ^ 40)) (9000 * u * Rabs x) ltac:(linear)).
  set (radius := fl _) in *. pose proof (fl_close (y - radius) (2 * Rabs x) ltac:(linear)).
  pose proof (fl_close (y + radius) (2 * Rabs x) ltac:(linear)). repeat split; linear.
Qed.

Theorem estimate_error g is_positive s size : is_size F64 g size -> within (1.01 * u) s size ->
  estimates (estimate g is_positive size) (activate g (signed is_positive s)).
Proof.
  intros S H. destruct (activate_by_tail g size s S) as [Above Below].
  pose proof min_normal_64 as M.
  destruct (exact_tail F64 g (1.01 * u) s size (or_intror eq_refl) S ltac:(linear) H)
    as (E & P & T & High & Normal & Near).
  destruct S as [S _]. rewrite roundoff_64 in Near. cbv [lift by_format] in *.
  rewrite Rmult_1_l in Normal, Near.
  set (e := exponent g size) in *. unfold estimate.
  assert (Product : within ((2404 + 9.3 * e) * u) (s * tail g s)
    (fl (size * computed_tail F64 g size))).
  { count_roundings; rewrite ?roundoff_64; unfold u; lra. }
  apply within_error in Product; [| lra | unfold u; lra]. clear Near.
  destruct is_positive; cbn [signed]; cbv zeta.
  - rewrite Above. pose proof (Rmult_le_pos _ _ (proj1 E) T) as ET.
    apply (Rmult_le_compat_l s) in High, T, ET; [| lra ..].
    apply within_error in H; [| lra | unfold u; lra].
    set (p := fl (size * _)) in *. clear Above Below.
    assert (D : within (1.001 * (3000 * u)) (s * (1 - tail g s)) (size - p))
      by (apply within_relative; linear).
    apply (within_round F64) in D; [| unfold u; lra ..]. rewrite roundoff_64 in D.
    apply within_error in D; [| unfold u; lra ..].
    apply estimates_with_room; rewrite (Rabs_pos_eq (s * _)); unfold u in *; lra.
  - rewrite Below, Rminus_0_l, nearest_exact by apply generic_format_opp, nearest_held.
    pose proof (Rmult_le_compat_r (s * tail g s) _ _ ltac:(lra) (proj2 E)). clear Above Below.
    apply estimates_with_room; rewrite Rabs_Ropp, (Rabs_pos_eq (s * _)) by lra; linear.
Qed.

Example estimate_error_example : estimates (estimate Gelu false 34) (activate Gelu (- (34))).
Proof. apply (estimate_error Gelu false 34); [unfold_far; lra | apply within_refl; linear]. Qed.

Lemma ends_around l x middle error : within l x middle -> 3 * min_normal F32 <= x -> 0 <= l ->
  1.001 * l + 1.01 * V <= error <= 5e-4 -> encloses middle error x.
Proof.
  intros H X L E. pose proof min_normal_32 as M. unfold V in E.
  assert (P : 2.9 * min_normal F32 <= middle).
  { destruct H as (c & [C _]%(factor_range 0.001) & ->); [| lra].
    apply (Rmult_le_compat_l x) in C; lra. }
  apply within_sym, within_error in H; [| lra ..]. destruct E as [E F].
  apply (Rmult_le_compat_l middle) in E, F, L; [| lra ..].
  assert (End : forall y, 2 * min_normal F32 <= y -> Rabs (fl32 y - y) <= 1.001 * (0 + V) * y).
  { intros y Y.
    apply within_error; [apply (within_round F32); [apply exactly | |] | | unfold V]; lra. }
  pose proof (End (middle * - error + middle) ltac:(lra)).
  pose proof (End (middle * error + middle) ltac:(lra)).
  clear End. unfold encloses, V in *. linear.
Qed.

Theorem linear_encloses s size :
  4e-16 <= size -> within (3 * V) s size -> encloses (size * LIFT) LINEAR_ERROR (s * LIFT).
Proof.
  intros S H. pose proof min_normal_32.
  apply (ends_around (3 * V + 0)); [apply within_mul; auto using exactly | |
    unfold LINEAR_ERROR, V; lra ..].
  apply within_sym, within_error in H; unfold V, LIFT in *; linear.
Qed.

Example linear_encloses_example : encloses (5 * LIFT) LINEAR_ERROR (5 * LIFT).
Proof. apply linear_encloses; [| apply within_refl; unfold V]; lra. Qed.

Lemma error_near e : 0 <= e <= 101 ->
  (37.9 + 16.9 * e) * V <= fl32 (e * SMOOTH_ERROR_PER_EXPONENT + SMOOTH_ERROR_FIXED) <= 5e-4.
Proof.
  intros E. set (x := e * _ + _). pose proof (fl32_near x 2e-4) as H.
  unfold x, SMOOTH_ERROR_PER_EXPONENT, SMOOTH_ERROR_FIXED, V in *. specialize (H ltac:(linear)).
  linear.
Qed.

Theorem smooth_encloses g is_positive s size : is_size F32 g size -> within (3 * V) s size ->
  encloses (single_middle g is_positive size) (single_error g is_positive size)
    (LIFT * Rabs (activate g (signed is_positive s))).
Proof.
  intros S H. assert (W : is_wide F32) by now left. pose proof min_normal_32 as M.
  destruct (activate_by_tail g size s ltac:(now apply (size_facts F32))) as [Above Below].
  destruct (exact_tail F32 g (3 * V) s size W S ltac:(unfold V; lra) H)
    as (E & P & T & High & Normal & Near).
  pose proof (exponent_near F32 g size W S) as Exponent. destruct S as [S _].
  change (roundoff F32) with V in *.
  cbv [lift by_format] in *. set (e := exponent g size) in *. unfold single_middle, single_error.
  destruct is_positive; cbn [signed]; cbv zeta; rewrite ?Above, ?Below; clear Above Below.
  - pose proof (Rmult_le_pos _ _ (proj1 E) T) as ET. clear Exponent Normal.
    assert (Half : s * 0.49 <= s * (1 - tail g s)) by (apply Rmult_le_compat_l; lra).
    apply within_error in Near; [| unfold LIFT, V; lra ..].
    assert (D : within (1.001 * (31 * V)) (LIFT * (1 - tail g s))
      (LIFT - computed_tail F32 g size)).
    { apply within_relative; unfold LIFT, V in *; linear. }
    clear Near. rewrite Rabs_pos_eq by lra.
    replace (LIFT * (s * _)) with (s * (LIFT * (1 - tail g s))) by ring.
    pose proof (error_near 0 ltac:(lra)).
    apply (ends_around (36.1 * V)); [count_roundings | ..]; change (roundoff F32) with V;
      unfold LIFT, V in *; lra.
  - apply within_error, Rabs_le_inv in Exponent; [| unfold V; lra ..].
    pose proof (error_near (computed_exponent F32 g size) ltac:(unfold V in *; lra)).
    rewrite Rabs_Ropp, Rabs_pos_eq by (apply Rmult_le_pos; lra).
    replace (LIFT * (s * _)) with (s * (LIFT * tail g s)) by ring.
    apply (ends_around ((34 + 15.4 * e) * V)); [count_roundings | ..]; change (roundoff F32) with V;
      unfold V in *; lra.
Qed.

Example smooth_encloses_example :
  encloses (single_middle Silu false 100) (single_error Silu false 100)
    (LIFT * Rabs (activate Silu (- (100)))).
Proof.
  apply (smooth_encloses Silu false 100); [unfold_far; lra | apply within_refl; unfold V; lra].
Qed.
