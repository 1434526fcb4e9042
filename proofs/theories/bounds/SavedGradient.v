(** The gradient of logcumsumexp, by a kernel that reads the saved forward result.

    One result is Σ g·exp (x - y) over some later places. Here the kernel adds those terms, and
    [LogSpaceGradient.v] has the other way. A place whose g is zero adds nothing, and is left out.
    Every step may underflow, in any format. *)

From Tileproof.Bounds Require Export Gradient.

Section Saved.
Context {A : Type}.
Variables (t storage : format) (a b x : R) (order : order) (k : Z) (g y saved : A -> R).

(** The forward result meets its bound, and is then rounded to [storage]. *)
Definition is_saved j := exists forward,
  Rabs (forward - y j) <= scan_bound t a b order k (y j) /\ rounds storage forward (saved j).

Definition gradient_term j := g j * exp (x - y j).

Definition term_sizes js := sum_over js (fun j => Rabs (gradient_term j)).

Let in_term j := in_saved_term t a b order k storage (y j) (ln (Rabs (g j))).

Definition widened_sizes js := sum_over js (fun j => Rabs (gradient_term j) * exp (in_term j)).

Definition one_sign_bound js :=
  exp (in_saved_sum t a b order k x (ln (term_sizes js))) * widened_sizes js - term_sizes js.

Definition saved_bound positives negatives :=
  one_sign_bound positives + one_sign_bound negatives +
  gradient_underflow t a order k (sum_over (positives ++ negatives) (fun j => Rabs (g j))).

Definition direct_term j v :=
  exists power, exp_of t a (x - saved j) power /\ rounds t (g j * power) v.

Hypothesis usable_exp : usable t a.
Hypothesis usable_log : usable t b.
Hypothesis some_terms : (1 <= k)%Z.
Hypothesis is_bounded : in_recomputed t a order k < 1.

Let slope := gamma t (IZR (depth order k)).

Lemma slope_range : 0 < IZR (depth order k) * roundoff t <= slope /\ slope <= 0.2.
Proof.
  sane t. destruct (recomputed_parts t a order k) as (? & ? & ? & ?); try easy.
  pose proof (in_exp_range t a usable_exp). unfold in_recomputed in is_bounded.
  pose proof (growth_at_most (IZR (depth order k) * roundoff t) (/ 6)).
  pose proof (growth_above (IZR (depth order k) * roundoff t)). unfold slope, gamma at 1 2. lra.
Qed.

Lemma scan_bound_range z : slope <= scan_bound t a b order k z.
Proof.
  pose proof slope_range. pose proof (Rabs_pos z). destruct usable_exp, usable_log.
  assert (0 <= ln (IZR k)) by (apply ln_at_least; rewrite exp_0; now apply IZR_le).
  eapply Rle_trans; [| apply Rplus_le_compat_l, Rmax_l]. fold slope.
  rewrite <- Rmult_plus_distr_l, <- Rmult_1_r at 1.
  apply Rmult_le_compat_l; unfold per_log_add_exp; lra.
Qed.

Lemma stretch_range : 1 <= stretch t order k <= 1.22.
Proof.
  sane t. pose proof slope_range as S. pose proof (gamma_3 t) as G. unfold stretch. fold slope.
  clear - S G H. nra.
Qed.

Lemma saved_error j : is_saved j -> Rabs (saved j - y j) <= in_saved t a b order k storage (y j).
Proof.
  sane storage. intros (forward & Hf & Hs).
  apply Rle_trans with (1 := last_rounding _ _ _ _ _ Hf Hs).
  unfold in_saved. lra.
Qed.

Lemma last_steps : in_exp t a + 1.5 * roundoff t <= gamma t (2 * a + 2).
Proof.
  sane t. pose proof (level_slack t a usable_exp) as S. unfold per_level in S. clear - S H. nra.
Qed.

Lemma underflow_from gradients : 0 <= gradients ->
  0 <= min_normal t * gradients /\ min_normal t <= min_normal t * IZR k /\
  0 <= recomputed_share t a order k.
Proof.
  sane t. intros. split; [apply Rmult_le_pos; lra |]. split.
  { rewrite <- Rmult_1_r at 1. apply Rmult_le_compat_l; [lra | now apply IZR_le]. }
  destruct (recomputed_parts t a order k) as (? & ? & ? & ?); try easy.
  pose proof (in_exp_range t a usable_exp).
  eapply Rle_trans; [| apply growth_above; split; [| easy]]; unfold in_recomputed; lra.
Qed.

Lemma gradient_term_size j : Rabs (gradient_term j) = Rabs (g j) * exp (x - y j).
Proof.
  unfold gradient_term. now rewrite Rabs_mult, (Rabs_pos_eq (exp _)) by (left; apply exp_pos).
Qed.

Lemma widened_nonneg js : 0 <= widened_sizes js.
Proof.
  apply sum_over_nonneg. intros. apply Rmult_le_pos; [apply Rabs_pos | left; apply exp_pos].
Qed.

(** * Adding the terms *)

Lemma direct_term_close j v : is_saved j -> direct_term j v ->
  close (0 + in_exp t a + roundoff t) (gradient_term j) (Rabs (gradient_term j))
    (exp (gamma t 3 * Rabs x) * (Rabs (gradient_term j) * exp (in_term j)) +
      (min_normal t * Rabs (g j) + loss t)) v.
Proof.
  sane t. intros Hs%saved_error (power & (c & e & -> & Hc & He & _)%exp_of_split & Hv); [| easy].
  pose proof (gamma_3 t). pose proof (in_exp_range t a usable_exp).
  set (off := in_saved _ _ _ _ _ _ _) in *. pose proof (Rle_trans _ _ _ (Rabs_pos _) Hs).
  pose proof (in_argument_nonneg t x). pose proof (Rabs_pos (y j)).
  assert (0 <= gamma t 3 * (Rabs (y j) + off)) by (apply Rmult_le_pos; lra).
  assert (Term : off + gamma t 3 * (Rabs (y j) + off) <= in_term j).
  { pose proof (usable_range _ _ usable_log). pose proof (gamma_above t (2 * b + 1)).
    pose proof (Rmult_le_pos (gamma t (2 * b + 1)) _ ltac:(lra) (Rabs_pos (ln (Rabs (g j))))).
    unfold in_term, in_saved_term. fold off. rewrite <- Rmult_1_l at 1.
    apply Rmult_le_compat; [| | apply stretch_range |]; lra. }
  assert (Gap : gamma t 3 * Rabs (x - saved j) <= gamma t 3 * (Rabs x + Rabs (y j) + off))
    by (apply Rmult_le_compat_l; [lra | clear - Hs; by_cases; lra]).
  rewrite Rabs_minus_sym in Hs. apply (factor_mul _ _ _ _ (factor_exp _ _ Hs)) in Hc.
  apply factor_le with (m := in_exp t a + (gamma t 3 * Rabs x + in_term j)) in Hc; [| lra].
  apply (close_positive _ _ (exp (x - y j))) in Hc; [| left; apply exp_pos | lra ..].
  replace (exp (x - y j) * (_ * c)) with (exp (x - saved j) * c) in Hc
    by (rewrite <- Rmult_assoc, <- exp_plus; do 2 f_equal; ring).
  rewrite gradient_term_size. eapply close_le; [eapply close_rounds, Hv | apply Rle_refl |].
  - apply close_mul; [apply close_itself | apply close_loses; eassumption].
  - rewrite exp_plus. lra.
Qed.

(** The bound holds for any split of the terms. *)
Theorem saved_gradient_error positives negatives h js r :
  Permutation js (positives ++ negatives) -> (forall j, In j js -> is_saved j) ->
  summed t direct_term h js r -> (Z.of_nat h < depth order k)%Z -> how_many js <= IZR k ->
  Rabs (r - sum_over js gradient_term) <= saved_bound positives negatives.
Proof.
  sane t. intros Split Saved Hs Hh Hk.
  eapply summed_close in Hs as (Size & _ & Hs);
    [| intros j v Hj; now apply direct_term_close, Saved].
  rewrite !sum_over_plus, !sum_over_times, sum_over_constant in Hs.
  set (l := _ + INR h * roundoff t) in *. set (exact := sum_over js gradient_term) in *.
  rewrite !(sum_over_permutation _ _ _ Split) in Hs. unfold saved_bound, one_sign_bound.
  set (gradients := sum_over _ (fun j => Rabs (g j))) in *. rewrite !sum_over_app in Hs.
  fold (term_sizes positives) (term_sizes negatives) in Hs.
  fold (widened_sizes positives) (widened_sizes negatives) in Hs.
  assert (Height : INR h * roundoff t <= IZR (depth order k) * roundoff t)
    by (rewrite INR_IZR_INZ; apply Rmult_le_compat_r, IZR_le; lra || lia).
  assert (Each : forall part, exp l * exp (gamma t 3 * Rabs x) * widened_sizes part <=
    exp (in_saved_sum t a b order k x (ln (term_sizes part))) * widened_sizes part).
  { intros part. rewrite <- exp_plus. apply Rmult_le_compat_r, exp_le; [apply widened_nonneg |].
    unfold in_saved_sum. set (z := ln _). pose proof (scan_bound_range (Rabs x + Rabs z)).
    pose proof slope_range. pose proof last_steps. pose proof (in_argument_nonneg t z).
    pose proof (gamma_3 t).
    assert (0 <= gamma t 3 * scan_bound t a b order k (Rabs x + Rabs z))
      by (apply Rmult_le_pos; lra).
    unfold l. lra. }
  pose proof (Each positives). pose proof (Each negatives). clear Each.
  destruct (underflow_from gradients) as (? & ? & _); [apply sum_over_nonneg;
    auto using Rabs_pos |].
  assert (Share : exp l <= 1 + recomputed_share t a order k).
  { apply Rle_trans with (2 := exp_growth _ is_bounded), exp_le.
    destruct (recomputed_parts t a order k) as (? & ? & ? & ?); try easy.
    unfold l, in_recomputed. lra. }
  assert (how_many js * loss t <= IZR k * min_normal t)
    by (apply Rmult_le_compat; [apply pos_INR | lra ..]).
  enough (exp l * (min_normal t * gradients + (2 * how_many js - 1) * loss t) <=
    gradient_underflow t a order k gradients) by lra.
  apply Rle_trans with (exp l * (min_normal t * (4 * gradients + 6 * IZR k))).
  - apply Rmult_le_compat_l; [left; apply exp_pos | lra].
  - rewrite Rmult_comm. apply Rmult_le_compat_l; lra.
Qed.

End Saved.

Definition rounded_saved_term g := nearest F32 (g * rounded_exp F32 (1 - nearest BF16 2.3)).

Lemma rounded_is_saved (j : R) :
  is_saved F32 BF16 2 2 Tree 2 (fun _ => 2.3) (fun _ => nearest BF16 2.3) j.
Proof.
  exists 2.3. split; [| apply nearest_rounds]. rewrite Rminus_diag_eq, Rabs_R0 by easy.
  pose proof (two_ulps_are_usable F32) as Ha.
  pose proof (slope_range F32 2 Tree 2 Ha ltac:(easy) short_gradient_is_bounded).
  pose proof (scan_bound_range F32 2 2 Tree 2 Ha Ha ltac:(easy) short_gradient_is_bounded 2.3). lra.
Qed.

Example saved_gradient_error_example :
  Rabs (nearest F32 (rounded_saved_term 3 + rounded_saved_term (-5)) -
    sum_over [3; -5] (gradient_term 1 (fun g => g) (fun _ => 2.3))) <=
  saved_bound F32 BF16 2 2 1 Tree 2 (fun g => g) (fun _ => 2.3) [3] [-5].
Proof.
  apply saved_gradient_error with (saved := fun _ => nearest BF16 2.3) (h := 1%nat);
    auto using two_ulps_are_usable, short_gradient_is_bounded, rounded_is_saved; try easy.
  - apply summed_pair; (eexists; split; [apply rounded_exp_of | apply nearest_rounds]).
  - unfold how_many. simpl. lra.
Qed.
