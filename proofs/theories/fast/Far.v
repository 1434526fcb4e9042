(** The smooth activations past [FAR] or [SINGLE_FAR], where the tail is computed at that size.

    For a negative z the exact result vanishes, as the one at the far size does. For a positive z
    the estimate and the enclosure hold as they do in [Epilogue.v], at any size. *)

From Interval Require Import Tactic.
From Tileproof.Fast Require Export Epilogue.

Definition is_smooth g := 0 < far F64 g.

Definition vanishing t := by_format t (/ 2 ^ 136) (/ 2 ^ 800).

(** The exact size may be a few roundings short. *)
Definition is_far t g s := 0.999999 * far t g <= s.

Lemma falling a c s : 0 < a <= s -> 1 <= c * a -> s * exp (- (c * s)) <= a * exp (- (c * a)).
Proof.
  intros A C. replace (- (c * a)) with (c * (s - a) + - (c * s)) by ring.
  rewrite exp_plus, <- Rmult_assoc. apply Rmult_le_compat_r; [left; apply exp_pos |].
  pose proof (exp_tangent (c * (s - a))). nra.
Qed.

Lemma tail_below g s : 0 <= s -> 0 <= exponent g s -> Rabs (tail g s) <= exp (- exponent g s).
Proof.
  intros S E. assert (L : forall e, Rabs (logistic (- e)) <= exp (- e)).
  { intros e. rewrite logistic_decay. pose proof (exp_pos (- e)).
    rewrite Rabs_pos_eq; [apply quotient_le | apply le_quotient]; nra. }
  destruct g; try apply L. cbn [tail exponent].
  replace (- (s * s / 2)) with (- (s * s) / 2) by field. now apply probability_limit.
Qed.

Lemma deficit_falls g a s : is_smooth g -> 10 <= a <= s ->
  Rabs (s * tail g s) <= a * exp (- exponent g a).
Proof.
  intros G A. set (c := exponent g a / a).
  assert (E : exponent g a = c * a) by (unfold c; field; lra).
  assert (C : 1 <= exponent g a /\ exponent g a * s <= exponent g s * a).
  { assert (K : 1 <= sqrt (8 / PI)) by interval.
    assert (Q : 0 <= a * s * (s - a)) by (repeat apply Rmult_le_pos; lra).
    pose proof (Rmult_le_pos _ (s + a) Q ltac:(lra)) as Cubic.
    apply (Rmult_le_pos (sqrt (8 / PI))) in Cubic; [| lra].
    destruct g; cbn [exponent argument]; (split; [| lra]); try lra; [nra |].
    assert (10 <= a) by easy. clear - H. interval. }
  clearbody c. rewrite E in *. assert (Grows : c * s <= exponent g s) by (clear - C A; nra).
  apply Rle_trans with (2 := falling a c s ltac:(lra) (proj1 C)), abs_product; [linear |].
  apply Rle_trans with (1 := tail_below g s ltac:(lra) ltac:(clear - C A Grows; nra)), exp_monotone.
  lra.
Qed.

Lemma normal_deficit s : 13.74 <= s <= 34 -> Rabs (s * tail Gelu s) <= / 2 ^ 136.
Proof.
  intros S. cbn [tail].
  destruct (within_sym _ _ _ (stand_in_error _ _ s single_mills_fits ltac:(lra) ltac:(lra)))
    as (c & C%(factor_range 1e-6) & ->); [| lra].
  assert (C' : 0.9999 <= c <= 1.0001) by lra. clear C.
  cbv [density stand_in SINGLE_MILLS polynomial PIVOT]. interval with (i_bisect s).
Qed.

Lemma far_deficit t g s : is_wide t -> is_smooth g -> is_far t g s ->
  10 <= s /\ Rabs (s * tail g s) <= vanishing t.
Proof.
  unfold is_far, vanishing. intros W G S.
  assert (Ten : 10 <= 0.999999 * far t g)
    by (unfold is_smooth in G; destruct W as [-> | ->], g; unfold_far; lra).
  split; [lra |]. pose proof (deficit_falls g _ s G (conj Ten S)) as Falls.
  destruct W as [-> | ->], g; try (exfalso; clear - Ten; unfold_far; lra);
    try (apply Rle_trans with (1 := Falls); clear; unfold_far; cbn [exponent argument]; interval).
  destruct (Rle_dec s 34); [apply normal_deficit; unfold_far; lra |].
  apply Rle_trans with (1 := deficit_falls Gelu 34 s G ltac:(lra)). cbn. interval.
Qed.

Lemma far_is_size t g : is_wide t -> is_smooth g -> is_size t g (far t g) /\ 10 <= far t g.
Proof. unfold is_smooth. intros [-> | ->] G; destruct g; unfold_far; lra. Qed.

Theorem far_results_vanish t g s : is_wide t -> is_smooth g -> is_far t g s ->
  Rabs (activate g (- s)) <= vanishing t /\ Rabs (activate g s - s) <= vanishing t.
Proof.
  intros W G S. destruct (far_deficit t g s W G S) as [_ D].
  destruct (activate_by_tail g _ s (proj1 (far_is_size F64 g (or_intror eq_refl) G))) as [-> ->].
  split; linear.
Qed.

Example far_results_vanish_example : Rabs (activate Gelu (- (1000))) <= vanishing F32.
Proof. apply far_results_vanish; [now left | unfold is_smooth, is_far; unfold_far; lra ..]. Qed.

(** All that a positive z needs of the two tails. *)
Lemma far_parts (t : format) g s size : is_wide t -> is_smooth g -> far t g <= size ->
  within (3 * V) s size ->
  Rabs (far t g * computed_tail t g (far t g)) <= 1e-30 /\ Rabs (activate g s - s) <= 1e-30 /\
  10 <= far t g /\ 9 <= s.
Proof.
  intros W G Far H%within_sym. destruct (far_is_size t g W G) as [S Ten].
  assert (Small : 0 <= vanishing t <= 1e-40 /\ Rabs (lift t) <= 2e7)
    by (destruct W as [-> | ->]; cbv [vanishing lift by_format LIFT]; repeat split; interval).
  apply within_error in H; [| unfold V; lra ..].
  assert (Is : is_far t g s) by (unfold is_far, V in *; linear).
  destruct (far_results_vanish t g s W G Is) as [_ Near].
  split; [| unfold is_far in Is; lra]. clear H Is Near.
  destruct (far_deficit t g (far t g) W G) as [_ D]; [unfold is_far; lra |].
  destruct (tail_near t g _ W S) as (c & C%(factor_range 0.001) & ->).
  - pose proof (abs_product _ c _ 2 (abs_product _ _ _ _ D (proj2 Small)) ltac:(linear)). linear.
  - pose proof (exponent_range t g _ W S) as E. revert E. generalize (exponent g (far t g)).
    clear - W. destruct W as [-> | ->]; change (roundoff F32) with V; rewrite ?roundoff_64;
      cbv [by_format V u]; destruct g; intros; lra.
Qed.

Definition far_estimate g size := fl (size - fl (far F64 g * computed_tail F64 g (far F64 g))).

Theorem far_estimate_error g s size : is_smooth g -> far F64 g <= size ->
  within (1.01 * u) s size -> estimates (far_estimate g size) (activate g s).
Proof.
  intros G Far H.
  destruct (far_parts F64 g s size (or_intror eq_refl) G Far) as (T & Near & Ten & S).
  { apply (within_le _ _ _ _ H). unfold u, V. lra. }
  apply within_error in H; [| unfold u; lra ..]. unfold far_estimate. pose proof (fl_near _ _ T).
  set (p := fl (_ * _)) in *. pose proof (fl_near (size - p) (2 * s) ltac:(linear)).
  apply estimates_with_room; change (min_normal F64) with eta;
    rewrite (Rabs_pos_eq (activate g s)); linear.
Qed.

Example far_estimate_error_example : estimates (far_estimate Gelu 1000) (activate Gelu 1000).
Proof.
  apply far_estimate_error; [unfold is_smooth; unfold_far; lra .. | apply within_refl; linear].
Qed.

Definition far_middle g size := fl32 (size * fl32 (LIFT - computed_tail F32 g (far F32 g))).

Theorem far_encloses g s size : is_smooth g -> far F32 g <= size -> within (3 * V) s size ->
  encloses (far_middle g size) (single_error g true (far F32 g)) (LIFT * activate g s).
Proof.
  intros G Far H.
  destruct (far_parts F32 g s size (or_introl eq_refl) G Far H) as (T & Near & Ten & S).
  unfold far_middle, single_error. set (p := computed_tail _ _ _) in *. clearbody p.
  assert (P : Rabs p <= 1e-30).
  { rewrite Rabs_mult, (Rabs_pos_eq (far _ _)) in T by lra. pose proof (Rabs_pos p). nra. }
  assert (Size : within (1.001 * V + 3 * V) (activate g s) size).
  { apply within_trans with (2 := H), within_relative; unfold V; linear. }
  assert (Factor : within (1.001 * V) LIFT (LIFT - p))
    by (apply within_relative; unfold LIFT, V; linear).
  clear H T P. pose proof (error_near 0 ltac:(lra)). pose proof min_normal_32.
  apply Rabs_le_inv in Near. rewrite (Rmult_comm LIFT).
  apply (ends_around (8 * V)); [count_roundings | ..]; change (roundoff F32) with V;
    unfold LIFT, V in *; lra.
Qed.

Example far_encloses_example :
  encloses (far_middle Gelu 14) (single_error Gelu true (far F32 Gelu)) (LIFT * activate Gelu 14).
Proof.
  apply far_encloses; [unfold is_smooth; unfold_far; lra .. | apply within_refl; unfold V; lra].
Qed.
