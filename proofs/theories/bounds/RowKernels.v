(** A sum in two passes and an online sum are both sums of [Rows.v], with examples of its theorems. *)

From Tileproof.Bounds Require Export Rows.

Lemma gathered_higher {A} f a own weight h k (js : list A) n s :
  gathered f a own weight h k js n s ->
  forall more, (h <= more)%nat -> gathered f a own weight more k js n s.
Proof.
  induction 1; intros more Hm; [constructor | econstructor; eassumption |].
  destruct more; [lia |]. eapply two_parts; eauto with arith.
Qed.

(** Terms that are all brought to the one shift, and then added in a tree. *)
Lemma gathered_directly {A} f a own weight h (js : list A) n s : usable f a ->
  summed f (fun j v => exists w, weight j w /\ rescaled f a (own j) n w v) h js s ->
  gathered f a own weight h (how_many js) js n s.
Proof.
  intros Ha. induction 1 as [h j v (w & Hw & Hv) |]; [now apply one_item with w |].
  rewrite how_many_app. eapply two_parts; eauto using not_rescaled.
Qed.

Theorem two_passes_are_a_row_sum f a order k h xs m s : usable f a ->
  summed f (fun x v => x <= m /\ exp_of f a (x - m) v) h xs s -> In m xs ->
  (Z.of_nat h < depth order k)%Z -> count xs <= IZR k -> row_sum f a order k xs m s.
Proof.
  intros Ha Hs Hm Hh Hk. exists h, (count xs). repeat split; try easy.
  apply gathered_directly; [easy |]. clear - Hs.
  induction Hs as [h x v [Hx Hv] |]; [| econstructor; eassumption].
  constructor. exists 1. repeat split; [easy |]. exists v. rewrite Rmult_1_l.
  auto using rounds_exactly.
Qed.

Theorem pairs_are_a_row_sum f a order lowest t m s : usable f a ->
  pair_of f (times_exp f a (gamma f 3)) lowest t m s -> terms t <> [] -> obeys order t ->
  row_sum f a order (inputs t) (terms t) m s.
Proof.
  intros Ha Hp Hn Hh%depth_is_enough. exists (height t), (IZR (inputs t)).
  destruct (shift_is_maximum f a _ lowest _ (fun _ _ _ _ H => H) _ _ _ Hp) as (_ & _ & [| []]);
    [| easy].
  repeat split; try easy; [| lra]. clear - Ha Hp.
  assert (Step : forall m n s p, times_exp f a (gamma f 3) m n s p -> rescaled f a m (Rmax m n) s p).
  { clear. intros m n s p (x & power & Hx & Hp & Hr). pose proof (Rmax_l m n). split; [easy |].
    exists power. split; [| easy]. exists x. split; [| easy].
    rewrite (Rabs_left1 (m - _)); lra. }
  induction Hp as [| | l r m n s t p q sum _ IHl _ IHr Hp%Step Hq%Step Hs].
  - constructor.
  - apply one_item with 1; auto using not_rescaled.
  - rewrite Rmax_comm in Hq. cbn [height inputs terms]. rewrite plus_IZR.
    eapply two_parts; [apply gathered_higher with (1 := IHl) | apply gathered_higher with (1 := IHr)
      | eassumption ..]; lia.
Qed.

Example pairs_are_a_row_sum_example : row_sum F32 2 Tree 2 [1; 2] (Rmax 1 2)
  (nearest F32 (rounded_exp F32 (1 - Rmax 1 2) + rounded_exp F32 (2 - Rmax 2 1))).
Proof.
  assert (Step : forall m n, times_exp F32 2 (gamma F32 3) m n 1 (rounded_exp F32 (m - Rmax m n))).
  { intros m n. destruct (rounded_exp_of F32 (m - Rmax m n)) as (x & Hx & Hp).
    pose proof (Rmax_l m n). rewrite (Rabs_left1 (m - _)) in Hx by lra. exists x. eexists.
    split; [lra |]. split; [exact Hp | rewrite Rmult_1_l; apply rounds_exactly]. }
  apply (pairs_are_a_row_sum F32 2 Tree 0 (Merge (Term 1) (Term 2)));
    [apply two_ulps_are_usable | | easy ..].
  eapply two_pairs; [apply one_term; lra | apply one_term; lra | apply Step | apply Step |].
  apply nearest_rounds.
Qed.

(** * The line [1; 2] in f32, with every step correctly rounded *)

Definition rounded_row_sum := nearest F32 (rounded_exp F32 (1 - 2) + rounded_exp F32 (2 - 2)).

Example two_passes_are_a_row_sum_example : row_sum F32 2 Tree 2 [1; 2] 2 rounded_row_sum.
Proof.
  apply two_passes_are_a_row_sum with 1%nat;
    [apply two_ulps_are_usable | | simpl; tauto | easy | unfold count; simpl; lra].
  apply summed_pair; (split; [lra | apply rounded_exp_of]).
Qed.

Lemma short_sum_range : roundoff F32 <= in_row_sum F32 2 Tree 2 <= / 2 /\
  in_levels F32 2 Tree 2 <= most_in_levels.
Proof.
  assert (0 <= ln 2 <= 1).
  { split; [apply ln_at_least; rewrite exp_0 | apply ln_at_most, (exp_tangent 1)]; lra. }
  unfold in_row_sum, in_levels, most_in_levels, gamma, growth. change (depth Tree 2) with 2%Z.
  simpl. lra.
Qed.

Example row_sum_error_example : is_within (in_row_sum F32 2 Tree 2) [1; 2] 2 rounded_row_sum.
Proof.
  apply row_sum_error; [apply two_ulps_are_usable | now apply formats_are_wide |
    apply two_passes_are_a_row_sum_example | unfold longest_line; lra | apply short_sum_range].
Qed.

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
