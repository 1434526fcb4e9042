(** The sum of exp (x - max) over one line, in two passes or online.

    Some input is finite, and none is +inf or NaN. The arithmetic is [wide]. *)

From Interval Require Import Tactic.
From Tileproof.Bounds Require Export Shifts.

(** [s] is Σ exp (x - m), but for a factor of size [in_sum]. *)
Definition is_within in_sum xs m s := exists c, factor in_sum c /\ s = exp (log_sum_exp xs - m) * c.

Definition longest_line := 2 ^ 40.

(** A line of [k] places, whose finite inputs are [xs], has the maximum [m] and the sum [s]. *)
Definition row_sum f a order k xs m s := exists h places,
  shifted_sum f a h places xs m s /\ In m xs /\ (Z.of_nat h < depth order k)%Z /\ places <= IZR k.

Lemma unit_weights p xs m : at_shift (fun x => x) (fun _ => 1) p xs m = power_sum p m xs.
Proof. apply sum_over_ext. intros. ring. Qed.

Lemma gathered_at_most f a h k xs m s : usable f a -> shifted_sum f a h k xs m s ->
  s <= exp ((INR h + 1) * per_level f a) * (power_sum (1 - gamma f 3) m xs + 6 *
    (k * min_normal f)).
Proof.
  sane f. intros Ha Hs. destruct (gathered_shape _ _ _ _ _ _ _ _ _ Hs) as (Hk & Hc & _).
  apply gathered_close with (l := 0) (exact := fun _ => 1) (bulk := fun _ => 1) in Hs;
    try (easy || intros; lra).
  2: { intros _ w _ ->. pose proof (close_itself 1) as One. now rewrite Rabs_R1 in *. }
  apply close_sizes in Hs as [_ Hs]. rewrite unit_weights, sum_over_constant, Rplus_0_l in Hs.
  apply Rle_trans with (1 := Rle_abs s), Rle_trans with (1 := Hs), Rmult_le_compat_l;
    [left; apply exp_pos |].
  apply (Rmult_le_compat_r (min_normal f)) in Hc; [| lra].
  assert (k * loss f <= k * min_normal f) by (apply Rmult_le_compat_l; lra). lra.
Qed.

(** What all the underflows lose is below the second-order part of γ. *)
Lemma gathered_between f a h k xs m s : usable f a -> wide f -> shifted_sum f a h k xs m s ->
  In m xs -> k <= longest_line -> (INR h + 1) * gamma f (2 * a + 2) <= most_in_levels ->
  Rescaling.between ((INR h + 1) * gamma f (2 * a + 2)) 0 (power_sum (1 + gamma f 3) m xs)
    (power_sum (1 - gamma f 3) m xs) s.
Proof.
  sane f. unfold wide, longest_line, most_in_levels. intros Ha Hw Hs Hm Hk Hmost.
  destruct (gathered_at_least _ _ _ _ _ _ _ Ha Hs) as [Ps Low].
  pose proof (gathered_at_most _ _ _ _ _ _ _ Ha Hs) as High. pose proof (pos_INR h) as Ph.
  pose proof (level_slack f a Ha) as Slack. pose proof (in_exp_range f a Ha) as Range.
  set (n := INR h + 1) in *. assert (Hn : 1 <= n) by (unfold n; lra).
  set (square := roundoff f * roundoff f) in *.
  assert (Square : 0 <= square <= per_level f a / 256)
    by (unfold square, per_level; clear - H H0 Range; nra).
  assert (Lost : square <= n * square <= n * per_level f a / 256) by (clear - Square Hn; nra).
  apply (Rmult_le_compat_l n) in Slack; [| lra].
  apply (Rmult_le_compat_r (min_normal f)) in Hk; [| lra].
  assert (One : forall p, 1 <= power_sum p m xs).
  { intros p. apply (power_sum_term p m) in Hm. now rewrite Rminus_diag_eq, Rmult_0_r, exp_0 in Hm.
    }
  apply between_le with (n * per_level f a + 2 * (n * square));
    [apply between_absorbs; auto; [| lra] | lra | apply power_sum_nonneg ..].
  split; [easy |]. split.
  - assert (Least : / 2 ^ 24 <= exp (- (n * per_level f a))).
    { apply Rle_trans with (exp (-16)); [apply Rminus_le; interval | apply exp_le; lra]. }
    apply (Rmult_le_compat_r (n * square)) in Least; [| lra].
    assert (n * (k * min_normal f) <= n * (square / 2 ^ 30)) by (apply Rmult_le_compat_l; lra). lra.
  - apply Rle_trans with (1 := High), Rmult_le_compat_l; [left; apply exp_pos | lra].
Qed.

Lemma row_sum_range f a order k xs m s : row_sum f a order k xs m s ->
  0 <= log_sum_exp xs - m <= ln (IZR k) /\ 0 <= ln (count xs) <= ln (IZR k) /\
  1 <= IZR (depth order k) /\ forall x, In x xs -> x <= m.
Proof.
  intros (h & places & (_ & Hc & All)%gathered_shape & Hm & Hh & Hk).
  assert (Hn : xs <> []) by now intros ->.
  pose proof (ln_count xs (IZR k) Hn (Rle_trans _ _ _ Hc Hk)). pose proof (term_below _ _ Hm).
  pose proof (below_maximum m xs Hn (proj2 (Forall_forall _ _) All)).
  repeat split; try lra; [apply IZR_le; lia | easy].
Qed.

Lemma per_merge_range f a : usable f a -> 3 * roundoff f <= gamma f (2 * a + 2).
Proof. sane f. intros Ha%usable_range. pose proof (gamma_above f (2 * a + 2)). lra. Qed.

Lemma levels_below f a order k h : usable f a -> (Z.of_nat h < depth order k)%Z ->
  (INR h + 1) * gamma f (2 * a + 2) <= in_levels f a order k.
Proof.
  sane f. intros Ha%per_merge_range Hh. apply Rmult_le_compat_r; [lra |].
  rewrite INR_IZR_INZ, <- plus_IZR. apply IZR_le. lia.
Qed.

Theorem row_sum_error f a order k xs m s :
  usable f a -> wide f -> row_sum f a order k xs m s -> IZR k <= longest_line ->
  in_levels f a order k <= most_in_levels -> is_within (in_row_sum f a order k) xs m s.
Proof.
  sane f. intros Ha Hw Hs Hk Hmost. destruct (row_sum_range _ _ _ _ _ _ _ Hs) as (Hy & Hc & _).
  destruct Hs as (h & places & Hs & Hm & Hh%(levels_below f a) & Hp); [| easy].
  assert (Hn : xs <> []) by now intros ->.
  apply gathered_between in Hs as (_ & Low & High); try easy; try lra.
  pose proof (gamma_3 f) as G. destruct (power_mean (gamma f 3) m xs) as [L U]; [lra | easy |].
  set (l := _ * gamma f (2 * a + 2)) in *. set (y := log_sum_exp xs - m) in *.
  apply (Rmult_le_compat_l (exp (- l))) in L; [| left; apply exp_pos].
  apply (Rmult_le_compat_l (exp l)) in U; [| left; apply exp_pos]. rewrite <- exp_plus in L, U.
  rewrite Rminus_0_r in Low. rewrite Rplus_0_r in High.
  assert (Extra : gamma f 3 * (ln (count xs) - y) <= gamma f 3 * ln (IZR k))
    by (apply Rmult_le_compat_l; lra).
  pose proof (exp_pos y). exists (s / exp y). unfold in_row_sum. fold y. split; [| field; lra].
  split; [apply le_quotient | apply quotient_le]; try easy; rewrite <- exp_plus.
  - apply Rle_trans with (2 := Low), Rle_trans with (2 := L), exp_le. lra.
  - apply Rle_trans with (1 := High), Rle_trans with (1 := U), exp_le. lra.
Qed.

(** The logarithms' theorems ask for this much. *)
Lemma in_row_sum_least f a order k xs m s : usable f a -> row_sum f a order k xs m s ->
  roundoff f <= in_row_sum f a order k.
Proof.
  sane f. intros Ha%per_merge_range (Hy & _ & Hd & _)%row_sum_range. pose proof (gamma_3 f).
  assert (0 <= gamma f 3 * ln (IZR k)) by (apply Rmult_le_pos; lra).
  apply (Rmult_le_compat_r (gamma f (2 * a + 2))) in Hd; unfold in_row_sum, in_levels; lra.
Qed.

(** A sum that may drift, but by no more than another bound allows. *)
Lemma drifting_is_within in_sum drift widest xs m s : is_within in_sum xs m s ->
  0 <= drift -> in_sum <= widest -> is_within (Rmin (in_sum + drift) widest) xs m s.
Proof.
  intros (c & Hc & E) ? ?. exists c. split; [apply factor_le with (1 := Hc), Rmin_glb; lra | easy].
Qed.

(** * Kernels that have such a sum *)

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
  assert (Step :
    forall m n s p, times_exp f a (gamma f 3) m n s p -> rescaled f a m (Rmax m n) s p).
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
