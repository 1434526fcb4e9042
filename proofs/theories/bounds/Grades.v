(** The `tree` and `serial` grades of the logcumsumexp audit hold for both ways to merge.

    [Nothing] stands for an input of -inf, and counts among the k inputs. Some input is finite, and
    none is +inf or NaN. Rescaled sums read their inputs exactly, and need a [wide] arithmetic:
    bf16, f32, f64, or f16 [without_underflow]. *)

From Tileproof.Bounds Require Export LogAddExp Rescaling.

(** The sum that has the larger shift may skip these steps: the model admits exact ones. *)
Definition plain_rescale f a m n s p := exists gap power,
  rounds f (m - Rmax m n) gap /\ accurate_exp f a gap power /\ rounds f (s * power) p.

Definition merged_by_rescaling f a b t c := exists lowest m s log,
  pair_of f (plain_rescale f a) lowest t m s /\ accurate f b (ln s) log /\ rounds f (m + log) c.

Lemma plain_times_exp f a m n s p : plain_rescale f a m n s p -> times_exp f a (roundoff f) m n s p.
Proof.
  sane f. intros (gap & power & Hg%rounds_error & Hp). exists gap, power. split; [| easy].
  pose proof (Rmax_l m n). rewrite (Rabs_left1 (m - Rmax m n)) in Hg; lra.
Qed.

Lemma merge_slack f a : usable f a -> per_merge f a + 4 * (roundoff f * roundoff f) <=
  gamma f (2 * a + 2).
Proof.
  sane f. intros Ha%usable_range. unfold per_merge, gamma. rewrite (Rmult_plus_distr_r (2 * a)).
  eapply Rle_trans; [| apply growth_sum; lra]. nra.
Qed.

(** A single input is charged for its logarithm's underflow, which more levels have room for. *)
Lemma rescaling_error f a b t c levels k :
  usable f a -> usable f b -> wide f -> merged_by_rescaling f a b t c -> terms t <> [] ->
  INR (height t) + 1 <= levels -> in_merges f a levels <= most_in_merges ->
    count (terms t) <= k <= most_terms ->
  let y := log_sum_exp (terms t) in
  Rabs (c - y) <= roundoff f * Rabs y + by_rescaling f a b levels k +
    (3 - 4 * (levels - 1)) * min_normal f.
Proof.
  sane f. intros Ha Hb Hw (lowest & m & s & log & Hp & Hl & Hc) Hn Hh Hm Hk y.
  pose proof (merge_slack f a Ha) as Slack. pose proof (per_merge_nonneg f a Ha) as Pc.
  pose proof (pos_INR (height t)) as Ph.
  assert (Spare : 0 <= (levels - 1) * min_normal f) by (apply Rmult_le_pos; lra).
  assert (Hlevels : INR (height t) * per_merge f a + 4 * ((levels - 1) * min_normal f) <=
    in_merges f a levels).
  { assert (G : per_merge f a + 4 * min_normal f <= gamma f (2 * a + 2))
      by (unfold wide in Hw; lra).
    unfold in_merges. clear - G Pc Ph Hh. nra. }
  apply (pair_error f a (roundoff f)) with (k := k) in Hp as [Hy Hs]; auto using plain_times_exp;
    try lra. fold y in Hy, Hs.
  apply log_split in Hl as (cl & el & -> & Hcl & Hel); [| easy]. apply usable_range in Hb.
  eapply scaled_error with (size := ln k) in Hs; [| apply Rabs_le; lra | exact Hcl].
  pose proof (abs_sum _ _ _ _ Hs Hel) as Hv.
  replace (ln s * cl - (y - m) + el) with (m + (ln s * cl + el) - y) in Hv by ring.
  eapply Rle_trans; [exact (last_rounding _ _ _ _ _ Hv Hc) |]. unfold by_rescaling.
  set (d := in_merges f a levels - INR (height t) * per_merge f a).
  replace (in_merges f a levels) with (INR (height t) * per_merge f a + d) by (unfold d; ring).
  assert (Hd : 4 * ((levels - 1) * min_normal f) <= d) by (unfold d; lra). clearbody d.
  assert (0 <= roundoff f * d /\ 0 <= 2 * b * roundoff f * d) as [U B]
    by (split; apply Rmult_le_pos; lra).
  pose proof (Rmult_le_pos _ _ (Rlt_le _ _ H) B). lra.
Qed.

Fixpoint inputs t := match t with Merge l r => inputs l + inputs r | _ => 1 end%Z.

Lemma inputs_spec t : (Z.of_nat (height t) < inputs t)%Z /\ count (terms t) <= IZR (inputs t).
Proof.
  induction t as [| | l [] r []]; try (unfold count; simpl; split; [lia | lra]).
  cbn [inputs terms height]. rewrite count_app, plus_IZR. split; [lia | lra].
Qed.

(** A `tree` scan has an up-sweep, a down-sweep and 15 more merges. A `serial` one is any scan. *)
Definition obeys order t :=
  match order with Serial => True | Tree => Z.of_nat (height t) <=
    2 * Z.log2_up (inputs t) + 15 end%Z.

Lemma depth_is_enough order t : obeys order t -> (Z.of_nat (height t) < depth order (inputs t))%Z.
Proof. destruct (inputs_spec t), order; unfold obeys, depth; lia. Qed.

Theorem grade_by_log_add_exp f a b order t c :
  usable f a -> usable f b -> obeys order t -> merged_by_log_add_exp f a b t c ->
  IZR (depth order (inputs t)) * roundoff f < 1 ->
  Rabs (c - log_sum_exp (terms t)) <= scan_bound f a b order (inputs t) (log_sum_exp (terms t)).
Proof.
  intros Ha Hb Hd%depth_is_enough Hm Hu. unfold scan_bound.
  rewrite <- (Z2Nat.id (depth order (inputs t))), <- INR_IZR_INZ in Hu |- * by lia.
  eapply Rle_trans; [apply log_add_exp_error with (3 := Hm) (5 := Hu); try easy;
    [lia | apply inputs_spec] |].
  eapply Rle_trans; [| apply Rplus_le_compat_l, Rmax_l]. lra.
Qed.

Example grade_by_log_add_exp_example :
  Rabs (rounded_log_add_exp F32 1 2 - log_sum_exp [1; 2]) <=
    scan_bound F32 2 2 Tree 2 (log_sum_exp [1; 2]).
Proof.
  apply (grade_by_log_add_exp F32 2 2 Tree (Merge (Term 1) (Term 2)));
    auto using two_ulps_are_usable, rounded_pair; [easy |].
  change (depth _ _) with 2%Z. simpl. lra.
Qed.

Theorem grade_by_rescaling f a b order t c :
  usable f a -> usable f b -> wide f -> obeys order t -> merged_by_rescaling f a b t c ->
  terms t <> [] -> IZR (inputs t) <= most_terms ->
  let levels := IZR (depth order (inputs t)) in
  levels * roundoff f < 1 -> in_merges f a levels <= most_in_merges ->
  Rabs (c - log_sum_exp (terms t)) <= scan_bound f a b order (inputs t) (log_sum_exp (terms t)).
Proof.
  sane f. intros Ha Hb Hw Hd%depth_is_enough Hm Hn Hk levels Hu Hmost.
  destruct (inputs_spec t) as [_ Hc].
  assert (Hh : INR (height t) + 1 <= levels)
    by (rewrite INR_IZR_INZ, <- plus_IZR; apply IZR_le; lia).
  eapply Rle_trans; [apply rescaling_error with (4 := Hm) (levels := levels) (k := IZR (inputs t));
    easy |].
  unfold scan_bound. fold levels. pose proof (pos_INR (height t)).
  pose proof (Rabs_pos (log_sum_exp (terms t))) as Py.
  assert (G : roundoff f <= gamma f levels) by (eapply Rle_trans; [| apply growth_above]; nra).
  rewrite Rplus_assoc. apply Rplus_le_compat; [now apply Rmult_le_compat_r |].
  destruct (Z_le_gt_dec 2 (depth order (inputs t))) as [Two%IZR_le | One].
  - eapply Rle_trans; [| apply Rmax_r]. fold levels in Two. clear - Two H1 H2. nra.
  - assert (inputs t = 1%Z) as E
      by (pose proof (Z.log2_up_nonneg (inputs t)); destruct order; unfold depth in *; lia).
    assert (E1 : levels = 1) by (unfold levels; f_equal; lia).
    eapply Rle_trans; [| apply Rmax_l]. unfold by_rescaling, in_merges, per_log_add_exp.
    rewrite E, ln_1, E1 in *. destruct Ha as [Ha _], Hb as [Hb _]. clear - Ha Hb G H H3. nra.
Qed.

Example grade_by_rescaling_example :
  let rescaled m n := nearest F32 (1 * nearest F32 (exp (nearest F32 (m - Rmax m n)))) in
  let c := nearest F32 (Rmax 0 (-100) +
    nearest F32 (ln (nearest F32 (rescaled 0 (-100) + rescaled (-100) 0)))) in
  Rabs (c - log_sum_exp [0; -100]) <= scan_bound F32 2 2 Serial 2 (log_sum_exp [0; -100]).
Proof.
  intros rescaled c. assert (R : forall m n, plain_rescale F32 2 m n 1 (rescaled m n)).
  { do 2 eexists. split; [apply nearest_rounds |].
    split; [apply nearest_exp; lra | apply nearest_rounds]. }
  apply (grade_by_rescaling F32 2 2 Serial (Merge (Term 0) (Term (-100))));
    try apply two_ulps_are_usable; try (now apply formats_are_wide); try easy.
  - exists (-100). do 3 eexists.
    split; [| split; [apply nearest_accurate; lra | apply nearest_rounds]].
    eapply two_pairs; [apply one_term; lra | apply one_term; lra | apply R | apply R |
      apply nearest_rounds].
  - unfold most_terms. simpl. lra.
  - simpl. lra.
  - unfold in_merges, gamma, growth, most_in_merges. simpl. lra.
Qed.
