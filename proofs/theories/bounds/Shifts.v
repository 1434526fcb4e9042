(** Sums of weight·exp (own - shift), whose partial sums each have a shift and may be rescaled.

    One model covers a sum in two passes, where every shift is the largest input, an online sum,
    where each is the largest of its own inputs, and any blend of the two. Weights have any sign. *)

From Interval Require Import Tactic.
From Tileproof.Bounds Require Export Steps.

(** The sum [s] at the shift [m] becomes [p] at the shift [n]. If they are equal, [p] may be [s]. *)
Definition rescaled f a m n s p :=
  m <= n /\ exists power, exp_of f a (m - n) power /\ rounds f (s * power) p.

(** [gathered h k js n s]: the items [js] have the sum [s] at the shift [n], by a tree of height at
    most [h] with [k] leaves. A leaf with no item is an input of -inf. *)
Inductive gathered {A} f a (own : A -> R) (weight : A -> R -> Prop) :
  nat -> R -> list A -> R -> R -> Prop :=
| no_item h n : gathered f a own weight h 1 [] n 0
| one_item h j w n s : weight j w -> rescaled f a (own j) n w s ->
    gathered f a own weight h 1 [j] n s
| two_parts h k l js ks m n s t shift p q sum :
    gathered f a own weight h k js m s -> gathered f a own weight h l ks n t ->
    rescaled f a m shift s p -> rescaled f a n shift t q -> rounds f (p + q) sum ->
    gathered f a own weight (S h) (k + l) (js ++ ks) shift sum.

Lemma not_rescaled f a m s : usable f a -> rescaled f a m m s s.
Proof.
  intros [Ha _]. split; [lra |]. exists (exp (m - m)). split.
  - eapply plain_exp; [apply rounds_exactly | apply exp_exactly; lra].
  - rewrite Rminus_diag_eq, exp_0, Rmult_1_r by easy. apply rounds_exactly.
Qed.

Lemma gathered_shape {A} f a own weight h k (js : list A) n s :
  gathered f a own weight h k js n s ->
  1 <= k /\ how_many js <= k /\ forall j, In j js -> own j <= n.
Proof.
  induction 1 as [| h j w n s _ [Hn _] | ? ? ? ? ? ? ? ? ? ? ? ? ? _ (? & ? & Hj) _ (? & ? & Hk)
    [? _] [? _] _].
  - unfold how_many. simpl. repeat split; easy || lra.
  - unfold how_many. simpl. repeat split; try lra. now intros ? [<- |].
  - rewrite how_many_app. repeat split; try lra. intros j [?%Hj | ?%Hk]%in_app_or; lra.
Qed.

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

(** One rescaling and one addition. *)
Definition per_level f a := in_exp f a + 2 * roundoff f.

Lemma level_slack f a : usable f a ->
  per_level f a + 7 * (roundoff f * roundoff f) <= gamma f (2 * a + 2).
Proof.
  sane f. intros Ha%merge_slack. pose proof (two_roundings f).
  unfold per_level, in_exp, per_merge in *. lra.
Qed.

Lemma levels_nonneg f a h : usable f a -> 0 <= INR h * per_level f a.
Proof.
  sane f. intros Ha%in_exp_range. apply Rmult_le_pos; [apply pos_INR | unfold per_level; lra].
Qed.

(** * From above, with signs *)

(** What a flushed exp loses does not pile up: it comes with a large gap, which shrinks the rest. *)
Lemma rescaled_close f a m n s p l x size high weights lost :
  usable f a -> rescaled f a m n s p -> 0 <= high <= weights -> 0 <= lost ->
  close l x size (high + 2 * min_normal f * weights + lost) s ->
  close (l + in_exp f a + roundoff f) (x * exp (m - n)) (size * exp (m - n))
    (high * exp ((1 - gamma f 3) * (m - n)) + 2 * min_normal f * weights + lost + loss f) p.
Proof.
  sane f. intros Ha (Hn & power & (k & Hp & Hk & Small)%exp_of_close & Hr) Hh Hl Hs; [| easy].
  rewrite Rabs_left1 in Hp by lra. pose proof (gamma_3 f) as G.
  replace (m - n + _) with ((1 - gamma f 3) * (m - n)) in Hp by ring.
  eapply close_le; [eapply close_rounds, Hr; apply close_mul; eassumption | lra |].
  assert (One : exp ((1 - gamma f 3) * (m - n)) <= 1) by (apply exp_le_1; clear - G Hn; nra).
  set (kept := 2 * min_normal f * weights + lost).
  assert (Weights : 0 <= min_normal f * weights) by (apply Rmult_le_pos; lra).
  assert (Kept : 0 <= kept) by (unfold kept; lra).
  destruct Small as [-> | Far].
  - apply (Rmult_le_compat_l kept) in One; unfold kept in *; lra.
  - assert (Quarter : exp ((1 - gamma f 3) * (m - n)) <= / 4).
    { apply Rle_trans with (exp (-3)); [apply exp_le; clear - G Far; nra | interval]. }
    assert (kept * (exp ((1 - gamma f 3) * (m - n)) + k) <= kept * / 2)
      by (apply Rmult_le_compat_l; lra).
    assert (high * k <= weights * min_normal f) by (apply Rmult_le_compat; lra).
    unfold kept in *. lra.
Qed.

Section Signed.
Context {A : Type}.
Variables (f : arithmetic) (a l : R) (own exact bulk : A -> R) (weight : A -> R -> Prop).
Hypothesis usable_exp : usable f a.
Hypothesis some_error : 0 <= l.
Hypothesis bulk_nonneg : forall j, 0 <= bulk j.

Definition at_shift (w : A -> R) p js n := sum_over js (fun j => w j * exp (p * (own j - n))).

Lemma at_shift_moved w p js m n : at_shift w p js m * exp (p * (m - n)) = at_shift w p js n.
Proof.
  unfold at_shift. rewrite Rmult_comm, <- sum_over_times. apply sum_over_ext. intros j _.
  replace (p * (own j - n)) with (p * (m - n) + p * (own j - m)) by ring. rewrite exp_plus. ring.
Qed.

(** [s] stands for the items at the shift [n], with so many [losses]. *)
Definition holds_items size losses js n s :=
  close size (at_shift exact 1 js n) (at_shift (fun j => Rabs (exact j)) 1 js n)
    (at_shift bulk (1 - gamma f 3) js n + 2 * min_normal f * sum_over js bulk + losses * loss f) s.

Lemma rescaled_items size losses js m n s p : holds_items size losses js m s ->
  rescaled f a m n s p -> 0 <= losses -> (forall j, In j js -> own j <= m) ->
  holds_items (size + in_exp f a + roundoff f) (losses + 1) js n p.
Proof.
  sane f. intros Hs Hp Hl Hm. unfold holds_items. rewrite <- !(at_shift_moved _ _ _ m n), Rmult_1_l.
  eapply close_le; [apply rescaled_close with (2 := Hp) (5 := Hs) | lra | lra].
  - easy.
  - split; [apply sum_over_nonneg | apply sum_over_le]; intros j Hj%Hm.
    + apply Rmult_le_pos; [easy | left; apply exp_pos].
    + rewrite <- Rmult_1_r. apply Rmult_le_compat_l, exp_le_1; [easy |].
      pose proof (gamma_3 f) as G. clear - G Hj. nra.
  - now apply Rmult_le_pos.
Qed.

Lemma gathered_close h k js n s : gathered f a own weight h k js n s ->
  (forall j w, In j js -> weight j w -> close l (exact j) (Rabs (exact j)) (bulk j) w) ->
  holds_items (l + (INR h + 1) * per_level f a) (4 * k - 3) js n s.
Proof.
  sane f. pose proof (in_exp_range f a usable_exp).
  induction 1 as
    [h n | h j w n s Hw Hs | h k k' js ks m n s t shift p q sum Gj IHj Gk IHk Hp Hq Hs];
    intros Weights; pose proof (levels_nonneg f a h usable_exp); unfold per_level in *.
  - pose proof (close_itself 0) as Zero. rewrite Rabs_R0 in Zero.
    apply close_le with (1 := Zero); unfold at_shift, sum_over; simpl; lra.
  - apply (rescaled_items l 0 [j]) in Hs; [apply close_le with (1 := Hs); lra | | lra |].
    + unfold holds_items, at_shift. rewrite !sum_over_one, (Rminus_diag_eq (own j)) by easy.
      rewrite !Rmult_0_r, exp_0, !Rmult_1_r. apply close_le with (1 := Weights j w (in_eq _ _) Hw);
        [| pose proof (Rmult_le_pos (min_normal f) _ ltac:(lra) (bulk_nonneg j))]; lra.
    + intros ? [<- | []]. lra.
  - apply gathered_shape in Gj as (? & _ & ?), Gk as (? & _ & ?).
    eapply rescaled_items in Hp; [| apply IHj; auto using in_or_app | lra | easy].
    eapply rescaled_items in Hq; [| apply IHk; auto using in_or_app | lra | easy].
    unfold holds_items, at_shift in *. rewrite !sum_over_app, S_INR.
    eapply close_le; [eapply close_rounds, Hs; apply close_add; eassumption | lra | lra].
Qed.

End Signed.

(** * From below, with weights of 1 *)

Definition at_least l low lost v := 0 <= v /\ exp (- l) * low - lost <= v.

Lemma at_least_le l m low lost more v : at_least l low lost v -> 0 <= low -> l <= m ->
  lost <= more -> at_least m low more v.
Proof.
  intros [] Hlow Hl ?. split; [easy |].
  assert (exp (- m) * low <= exp (- l) * low) by (apply Rmult_le_compat_r, exp_le; lra). lra.
Qed.

Lemma at_least_rounds f l low lost v r : at_least l low lost v -> rounds f v r -> 0 <= lost ->
  at_least (l + roundoff f) low (lost + loss f) r.
Proof.
  sane f. intros [Hv Low] Hr Hl. split; [eapply rounds_nonneg; eassumption |].
  apply rounds_split in Hr as (c & e & -> & [Hc _] & _ & He%Rabs_le_inv & _).
  rewrite Ropp_plus_distr, exp_plus. pose proof (exp_pos (- roundoff f)) as P.
  assert (One : exp (- roundoff f) <= 1) by (apply exp_le_1; lra).
  apply (Rmult_le_compat_l v) in Hc; [| easy]. apply (Rmult_le_compat_l lost) in One; [| easy].
  apply (Rmult_le_compat_r (exp (- roundoff f))) in Low; lra.
Qed.

Lemma rescaled_at_least f a m n s p l xs lost : usable f a -> rescaled f a m n s p ->
  at_least l (power_sum (1 + gamma f 3) m xs) lost s -> 0 <= l -> 0 <= lost ->
  (forall x, In x xs -> x <= m) ->
  at_least (l + in_exp f a + roundoff f) (power_sum (1 + gamma f 3) n xs)
    (lost + count xs * min_normal f + loss f) p.
Proof.
  sane f. intros Ha (Hn & power & Hp & Hr) [Ps Low] Hl Hlost Hm%Forall_forall.
  pose proof (gamma_3 f) as G. pose proof (in_exp_range f a Ha) as Range.
  apply (power_sum_count (1 + gamma f 3)) in Hm; [| lra].
  pose proof (power_sum_nonneg (1 + gamma f 3) m xs) as Plow.
  assert (0 <= count xs * min_normal f) by (apply Rmult_le_pos; lra).
  apply at_least_rounds with (2 := Hr); [| lra].
  assert (Pp : 0 <= power) by (destruct Hp as (? & _ & ? & _); easy).
  split; [now apply Rmult_le_pos |].
  apply exp_of_split in Hp as (c & k & E & [Hc _] & Hk%Rabs_le_inv & _); [| easy].
  set (least := exp (- in_exp f a) * exp ((1 + gamma f 3) * (m - n))).
  assert (Least : 0 < least <= 1).
  { unfold least. rewrite <- exp_plus. split; [apply exp_pos | apply exp_le_1].
    clear - G Range Hn H. nra. }
  assert (Power : least - min_normal f <= power).
  { apply (Rmult_le_compat_l (exp (m - n))) in Hc; [| left; apply exp_pos].
    replace (exp (m - n) * exp _) with least in Hc; [lra |].
    unfold least. rewrite <- !exp_plus, Rabs_left1 by lra. f_equal. ring. }
  set (low := exp (- l) * power_sum (1 + gamma f 3) m xs) in *.
  replace (exp _ * _) with (low * least)
    by (rewrite (power_sum_shift _ m n), Ropp_plus_distr, exp_plus; unfold low, least; ring).
  assert (Range' : 0 <= low <= count xs).
  { pose proof (exp_pos (- l)) as P. pose proof (exp_le_1 (- l) ltac:(lra)) as One.
    unfold low. clear - P One Plow Hm. nra. }
  assert (low * min_normal f <= count xs * min_normal f) by (apply Rmult_le_compat_r; lra).
  assert (lost * least <= lost * 1) by (apply Rmult_le_compat_l; lra).
  assert (0 <= lost * min_normal f) by (apply Rmult_le_pos; lra).
  destruct (Rle_dec lost low).
  - assert ((low - lost) * (least - min_normal f) <= (low - lost) * power)
      by (apply Rmult_le_compat_l; lra).
    assert ((low - lost) * power <= s * power) by (apply Rmult_le_compat_r; lra). lra.
  - assert (low * least <= low * 1) by (apply Rmult_le_compat_l; lra).
    pose proof (Rmult_le_pos _ _ Ps Pp). lra.
Qed.

(** Σ exp (x - shift). *)
Definition shifted_sum f a := gathered f a (fun x => x) (fun _ w => w = 1).

Lemma gathered_at_least f a h k xs n s : usable f a -> shifted_sum f a h k xs n s ->
  at_least ((INR h + 1) * per_level f a) (power_sum (1 + gamma f 3) n xs)
    (3 * (INR h + 1) * (k * min_normal f)) s.
Proof.
  sane f. intros Ha. pose proof (in_exp_range f a Ha).
  induction 1 as [h n | h x w n s ->
    Hs | h k k' xs ys m n s t shift p q sum Gx IHx Gy IHy Hp Hq Hs];
    pose proof (levels_nonneg f a h Ha); pose proof (pos_INR h) as Ph; unfold per_level in *;
    pose proof (Rmult_le_pos _ (min_normal f) Ph ltac:(lra)).
  - unfold at_least, power_sum. simpl. lra.
  - apply rescaled_at_least with (l := 0) (xs := [x]) (lost := 0) in Hs; try easy; try lra.
    + apply at_least_le with (1 := Hs); [apply power_sum_nonneg | | change (count [x]) with 1]; lra.
    + unfold at_least, power_sum. simpl.
      rewrite (Rminus_diag_eq x), Rmult_0_r, Ropp_0, exp_0 by easy. lra.
    + intros ? [<- | []]. lra.
  - apply gathered_shape in Gx as (Kx & Cx & ?), Gy as (Ky & Cy & ?).
    change (count xs <= k) in Cx. change (count ys <= k') in Cy.
    pose proof (Rmult_le_pos _ (min_normal f) (count_nonneg xs) ltac:(lra)).
    pose proof (Rmult_le_pos _ (min_normal f) (count_nonneg ys) ltac:(lra)).
    apply (Rmult_le_compat_r (min_normal f)) in Kx, Ky, Cx, Cy; try lra.
    pose proof (Rmult_le_pos _ (k * min_normal f) Ph ltac:(lra)).
    pose proof (Rmult_le_pos _ (k' * min_normal f) Ph ltac:(lra)).
    apply rescaled_at_least with (3 := IHx) in Hp; try easy; try lra.
    apply rescaled_at_least with (3 := IHy) in Hq; try easy; try lra.
    set (size := _ + in_exp f a + roundoff f) in Hp, Hq.
    apply at_least_rounds with (l := size) (low := power_sum (1 + gamma f 3) shift (xs ++ ys))
      (lost := (3 * INR h + 4) * ((k + k') * min_normal f) + 2 * loss f) in Hs; [| | lra].
    + rewrite S_INR.
      apply at_least_le with (1 := Hs); [apply power_sum_nonneg | unfold size |]; lra.
    + rewrite power_sum_app. unfold at_least in *. lra.
Qed.
