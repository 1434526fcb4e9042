(** The stable variant of the MLU kernels, step for step as [device/src/kernels/mlu/method.rs] emits it.

    It computes in f32, with the kernel's own constants. [depth.rs] counts two roundings and one
    exp2 for each merge on the longest path, and the theorem takes any counts that are at least
    those. Inputs are finite or -inf ([Nothing]). A gap that overflows gives the factor 0, which the
    model admits as a flushed exp2. The bound is on the value that enters the final rounding. *)

From Interval Require Import Tactic.
From Tileproof.Bounds Require Export Rescaling.

Definition accurate_exp2 f a x := accurate_exp f a (x * ln 2).
Definition accurate_log2 f b x := accurate f b (ln x / ln 2).

(** The kernel takes one gap and negates the constant for the other sum. Rounding is symmetric. *)
Definition stable_rescale a m n s p := exists gap argument power,
  rounds F32 (m - n) gap /\ rounds F32 (gap * log2_e) argument /\
  accurate_exp2 F32 a (Rmin argument 0) power /\ rounds F32 (s * power) p.

Definition stable_result data a b t v := exists lowest m s log2 log,
  pair_of F32 (stable_rescale a) lowest t m s /\ accurate_log2 F32 b s log2 /\
  rounds F32 (log2 * stable_ln_2) log /\
  match data with F32 => v = log + m | _ => rounds F32 (log + m) v end.

Lemma ln_2_range : 0.69 <= ln 2 <= 0.7.
Proof. split; interval. Qed.

Lemma log2_e_off : Rabs (log2_e * ln 2 - 1) = off log2_e (/ ln 2) /\
  0 <= off log2_e (/ ln 2) <= 0.001.
Proof.
  split; [unfold off, Rdiv; now rewrite Rinv_inv | unfold off, log2_e; split;
    [apply Rabs_pos | interval]].
Qed.

Lemma stable_argument_range : 0 <= stable_argument <= 1.
Proof. destruct log2_e_off as [_ H]. unfold stable_argument, compound. simpl. lra. Qed.

Lemma stable_times_exp a m n s p : stable_rescale a m n s p ->
  times_exp F32 a stable_argument m n s p.
Proof.
  sane F32. intros (gap & argument & power & Hg & Ha & Hp). exists (Rmin argument 0 * ln 2), power.
  split; [| easy].
  assert (Sign : exists c, 0 <= c /\ argument = (m - n) * c).
  { apply rounds_roughly in Hg as (c & -> & Hc), Ha as (d & -> & Hd). exists (c * d * log2_e).
    split; [unfold log2_e; clear - Hc Hd; destruct Hc, Hd; nra | ring]. }
  destruct Sign as (sign & Ps & Es), (Rle_dec n m).
  { rewrite Rmax_left, Rmin_right by (clear - Ps Es r; nra). apply Rabs_le. lra. }
  rewrite Rmax_right, Rmin_left by (clear - Ps Es n0; nra). clear Es.
  apply rounds_split in Hg as (c & e & -> & _ & Hc & He & _), Ha as (d & k & -> & _ & Hd & Hk & _).
  replace (_ - (m - n))
    with ((c * d * (log2_e * ln 2) - 1) * (m - n) + (e * (d * (log2_e * ln 2)) + k * ln 2)) by ring.
  destruct log2_e_off as [Eo Ho]. pose proof ln_2_range. apply abs_sum.
  - apply abs_product; [repeat apply compound_spec; lra | apply Rabs_le; lra].
  - replace (3 * loss F32) with (loss F32 * (1.25 * 1.6) + loss F32 * 1) by lra.
    rewrite <- Eo in Ho. destruct Ho as [_ Ho%Rabs_le_inv]. apply Rabs_le_inv in Hd.
    apply abs_sum; apply abs_product; try easy; try apply abs_product; apply Rabs_le; lra.
Qed.

Lemma counted_merges a h r e : usable F32 a -> 2 * INR h <= r -> INR h <= e ->
  r * roundoff F32 < 1 -> 2 * a * e * roundoff F32 < 1 ->
  INR h * per_merge F32 a <= in_terms F32 a r e /\ INR h * per_merge F32 a <= most_in_merges.
Proof.
  sane F32. intros Ha Hr He Fr Fe. apply usable_range in Ha. pose proof (pos_INR h) as Ph.
  unfold per_merge, in_terms, gamma, most_in_merges. set (u := roundoff F32) in *.
  assert (0 <= INR h * (2 * a * u) <= 2 * a * e * u) by (clear - Ha He Ph H; nra).
  assert (0 <= INR h * (2 * u) <= r * u) by (clear - Hr Ph H; nra).
  rewrite Rmult_plus_distr_l. split.
  - apply Rplus_le_compat; (eapply Rle_trans; [apply growth_times | apply growth_le]; lra).
  - assert (A : growth (2 * a * u) <= 2 * (2 * a * u))
      by (pose proof (growth_at_most (2 * a * u) (/ 2)); lra).
    assert (B : growth (2 * u) <= 2 * (2 * u)) by (pose proof (growth_at_most (2 * u) (/ 2)); lra).
    apply (Rmult_le_compat_l _ _ _ Ph) in A, B. lra.
Qed.

Theorem stable_error data a b t v r e k :
  usable F32 a -> usable F32 b -> stable_result data a b t v ->
  terms t <> [] -> count (terms t) <= k <= most_terms ->
  2 * INR (height t) <= r -> INR (height t) <= e -> r * roundoff F32 < 1 ->
    2 * a * e * roundoff F32 < 1 ->
  Rabs (v - log_sum_exp (terms t)) <= stable_bound data a b r e k (log_sum_exp (terms t)).
Proof.
  sane F32. intros Ha Hb (lowest & m & s & log2 & log & Hp & Hl & Hm & Hv) Hn Hk Hr He Fr Fe.
  destruct (counted_merges a _ r e Ha Hr He Fr Fe) as [Counted Most].
  apply (pair_error F32 a stable_argument) with (k := k) in Hp as [Hy Hs];
    auto using stable_times_exp, stable_argument_range; [| now apply formats_are_wide].
  set (y := log_sum_exp (terms t)) in *. set (P := in_terms F32 a r e + stable_argument * ln k).
  apply log_split in Hl as (c & x & -> & Hc & Hx); [| easy].
  apply rounds_split in Hm as (d & z & -> & _ & Hd & Hz & _).
  assert (Factor : Rabs (c * d * (stable_ln_2 / ln 2) - 1) <= stable_logarithm b)
    by (repeat apply compound_spec; auto; apply Rle_refl).
  set (before := P + stable_logarithm b * (ln k + P)). pose proof ln_2_range.
  set (sum := (ln s / ln 2 * c + x) * stable_ln_2 * d + z + m) in *.
  assert (Sum : Rabs (sum - y) <= before + (min_normal F32 * (0.8 * 1.25) + loss F32)).
  { replace (sum - y)
      with (ln s * (c * d * (stable_ln_2 / ln 2)) - (y - m) + (x * (stable_ln_2 * d) + z))
      by (unfold sum; field; lra).
    apply abs_sum; [apply scaled_error; [unfold P; lra | apply Rabs_le; lra | easy] |].
    apply Rabs_le_inv in Hd. apply abs_sum; [| easy]. apply abs_product; [easy |].
    apply abs_product; apply Rabs_le; unfold stable_ln_2; lra. }
  unfold stable_bound. fold P. set (spare := 4 * (k * k) * min_normal F32).
  assert (Spare : 4 * min_normal F32 <= spare).
  { pose proof (count_pos _ Hn). apply Rmult_le_compat_r; [lra | clear - Hk H7; nra]. }
  assert (More : 0 <= stable_logarithm b * spare)
    by (apply Rmult_le_pos; [apply Rle_trans with (2 := Factor), Rabs_pos | lra]).
  replace (P + spare + stable_logarithm b * (ln k + (P + spare)))
    with (before + spare + stable_logarithm b * spare)
    by (unfold before; ring).
  clearbody before spare sum y. clear - Hv Sum Spare More.
  destruct data; try apply (last_rounding _ _ _ _ _ Sum) in Hv; try subst v; simpl in *; lra.
Qed.

Example stable_error_example :
  let rescaled m n :=
    nearest F32 (1 * nearest F32 (exp (Rmin (nearest F32 (nearest F32 (m - n) * log2_e)) 0 * ln 2)))
    in
  let sum := nearest F32 (rescaled 1000 1001 + rescaled 1001 1000) in
  let v := nearest F32 (nearest F32 (ln sum / ln 2) * stable_ln_2) + Rmax 1000 1001 in
  Rabs (v - log_sum_exp [1000; 1001]) <= stable_bound F32 2 2 2 1 2 (log_sum_exp [1000; 1001]).
Proof.
  intros rescaled sum v. assert (R : forall m n, stable_rescale 2 m n 1 (rescaled m n)).
  { do 3 eexists. do 2 (split; [apply nearest_rounds |]).
    split; [apply nearest_exp; lra | apply nearest_rounds]. }
  apply (stable_error F32 2 2 (Merge (Term 1000) (Term 1001))); try apply two_ulps_are_usable;
    try easy;
    [| unfold count, most_terms; simpl; lra ..].
  exists 0, (Rmax 1000 1001), sum. do 2 eexists.
  split; [| split; [apply nearest_accurate; lra | split; [apply nearest_rounds | reflexivity]]].
  eapply two_pairs; [apply one_term; lra | apply one_term; lra | apply R | apply R |
    apply nearest_rounds].
Qed.
