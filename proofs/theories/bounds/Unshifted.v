(** The paper's variant of the MLU kernels: exp2, a sum in the type of the data, and log2.

    The steps and constants are those of [device/src/kernels/mlu/method.rs], and the data is f32 or f16. On
    the range that the reports state, no term is subnormal and no sum overflows. Outside it nothing
    is promised. An input of -inf is [Nothing]. The bound is on the value that enters the final
    rounding. *)

From Interval Require Import Tactic.
From Tileproof.Bounds Require Export Stable.

Definition is_data data := data = F32 \/ data = F16.

(** The roundings of a conversion from f32. *)
Definition narrowing data := match data with F32 => 0 | _ => 1 end.

Definition paper_term data a x term := exists argument power,
  rounds F32 (x * log2_e) argument /\ accurate_exp2 F32 a argument power /\ holds F32 power /\
  term = nearest data power.

Definition paper_result (data : format) b sum v := exists log2 narrow,
  accurate_log2 F32 b sum log2 /\ match data with F32 => narrow = log2 | _ =>
    rounds data log2 narrow end /\
  v = narrow * paper_ln_2 data.

Lemma paper_argument_range : 0 <= paper_argument <= 1.
Proof. destruct log2_e_off as [_ H]. unfold paper_argument, compound. simpl. lra. Qed.

Definition reach (data : format) := Rmax (ln (max_finite data)) (- ln (min_normal data)).

Lemma in_one_exp_nonneg data a : is_data data -> usable F32 a -> 0 <= in_one_exp data a.
Proof.
  intros Hd Ha%exp_cost. apply Rplus_le_le_0_compat; [easy |].
  apply Rmult_le_pos; [apply paper_argument_range |].
  eapply Rle_trans; [| apply Rmax_r]. destruct Hd as [-> | ->]; simpl; interval.
Qed.

(** A term's error, but for that of its argument. The spare part pays for the logarithm's
    underflow. *)
Definition in_term (data : format) a := gamma F32 (2 * a) - min_normal F32 +
  narrowing data * roundoff data.

Lemma term_error data a x term : is_data data -> usable F32 a ->
  lowest_input data a <= x <= ln (max_finite data) -> paper_term data a x term ->
  Rabs x <= reach data /\ holds data term /\ exists v, term = exp v /\
    moved paper_argument (in_term data a) x v.
Proof.
  intros Hd Ha Hx (argument & power & Hg & Hp & Held & ->).
  pose proof (in_one_exp_nonneg _ _ Hd Ha) as Pe.
  assert (Reach : Rabs x <= reach data).
  { pose proof (Rmax_l (ln (max_finite data)) (- ln (min_normal data))).
    pose proof (Rmax_r (ln (max_finite data)) (- ln (min_normal data))).
    unfold reach, lowest_input in *. apply Rabs_le. lra. }
  split; [easy |]. split; [apply generic_format_round; auto with typeclass_instances |].
  assert (Argument : Rabs (argument * ln 2 - x) <= paper_argument * Rabs x + loss F32 * 1).
  { apply rounds_split in Hg as (c & e & -> & _ & Hc & He & _). pose proof ln_2_range.
    replace (_ - x) with ((c * (log2_e * ln 2) - 1) * x + e * ln 2) by ring.
    apply abs_sum; apply abs_product; auto using Rle_refl; [| apply Rabs_le; lra].
    apply compound_spec; [easy | right; apply log2_e_off]. }
  apply (Rmult_le_compat_l paper_argument) in Reach; [| apply paper_argument_range].
  apply Rabs_le_inv in Argument.
  set (size := gamma F32 (2 * a) - roundoff F32 * roundoff F32 / 8).
  assert (Slack : size + loss F32 + min_normal F32 <= gamma F32 (2 * a) /\
    0 < min_normal F32 <= min_normal data)
    by (unfold size; destruct Hd as [-> | ->]; simpl; lra).
  assert (Normal : forall c, factor size c -> min_normal data <= exp (argument * ln 2) * c).
  { intros c Hc. pose proof (factor_pos _ _ Hc). apply factor_ln, Rabs_le_inv in Hc.
    rewrite <- (exp_ln c), <- exp_plus, <- (exp_ln (min_normal data)) by lra. apply exp_le.
    unfold lowest_input, in_one_exp, reach in *. lra. }
  apply exp_split in Hp as (c & k & E & Hc%exp_factor & _ & [-> | Small]); try easy.
  2: { assert (F : factor size (1 - 2 * a * roundoff F32)).
       { apply exp_factor; [easy |]. apply usable_range in Ha. sane F32. apply Rabs_le. lra. }
       apply Normal in F. lra. }
  rewrite Rplus_0_r in E.
  assert (Cast : exists d, factor (narrowing data * roundoff data) d /\
    nearest data power = power * d).
  { destruct Hd as [-> | ->]; unfold narrowing.
    - exists 1. split; [apply factor_one; lra |]. rewrite Rmult_1_r.
      apply round_generic; auto with typeclass_instances.
    - rewrite Rmult_1_l. apply rounds_normal; [apply nearest_rounds | right].
      eapply Rle_trans; [| apply Rle_abs]. rewrite E. now apply Normal. }
  destruct Cast as (d & Fd & ->). pose proof (factor_mul _ _ _ _ Hc Fd) as F.
  exists (argument * ln 2 + ln (c * d)). split.
  - rewrite exp_plus, exp_ln, E by (eapply factor_pos, F). ring.
  - apply factor_ln, Rabs_le_inv in F. unfold moved, in_term, size in *. apply Rabs_le. lra.
Qed.

Lemma terms_error data a xs ts : is_data data -> usable F32 a ->
  Forall (fun x => lowest_input data a <= x <= ln (max_finite data)) xs ->
    Forall2 (paper_term data a) xs ts ->
  Forall (holds data) ts /\ Forall (Rle 0) ts /\ Forall (fun x => Rabs x <= reach data) xs /\
  exists vs, ts = map exp vs /\ Forall2 (moved paper_argument (in_term data a)) xs vs.
Proof.
  intros Hd Ha Hx Ht.
  induction Ht as [| x term xs ts Ht _ IH]; [repeat split; auto; now exists [] |].
  apply Forall_cons_iff in Hx as [Hx (? & ? & ? & vs & -> & ?)%IH].
  apply term_error in Ht as (? & ? & v & -> & ?); try easy.
  repeat split; auto using Rlt_le, exp_pos.
  exists (v :: vs). auto.
Qed.

(** With [r] roundings counted, the second-order part of γ has room for an underflow in f16. *)
Lemma counted_terms data a h r e : is_data data -> usable F32 a -> INR h + narrowing data <= r ->
  1 <= e ->
  r * roundoff data < 1 -> 2 * a * e * roundoff F32 < 1 ->
  in_term data a + INR h * roundoff data + (min_normal F32 + narrowing data * loss data) <=
    in_terms data a r e.
Proof.
  sane F32. intros Hd Ha%usable_range Hr He Fr Fe. pose proof (pos_INR h).
  unfold in_term, in_terms, gamma.
  assert (growth (2 * a * roundoff F32) <= growth (2 * a * e * roundoff F32))
    by (apply growth_le; [clear - Ha He H; nra | easy]).
  destruct (growth_spec (r * roundoff data)) as [_ G];
    [destruct Hd as [-> | ->]; simpl in *; lra |].
  revert G. generalize (growth (r * roundoff data)). clear - Hd Hr H6 H7.
  destruct Hd as [-> | ->]; simpl in *; intros; nra.
Qed.

Theorem paper_error data a b xs t v r e k :
  is_data data -> usable F32 a -> usable F32 b ->
  Forall (fun x => lowest_input data a <= x <= ln (max_finite data)) xs ->
  Forall2 (paper_term data a) xs (terms t) -> paper_result data b (float_sum data t) v ->
  xs <> [] -> count xs <= k ->
  INR (height t) + narrowing data <= r -> 1 <= e -> r * roundoff data < 1 ->
    2 * a * e * roundoff F32 < 1 ->
  Rabs (v - log_sum_exp xs) <= paper_bound data a b r e k (log_sum_exp xs).
Proof.
  intros Hd Ha Hb Hx Ht (log2 & narrow & Hl & Hnarrow & ->) Hn Hk Hr He Fr Fe.
  pose proof (counted_terms _ _ _ _ _ Hd Ha Hr He Fr Fe) as Counted.
  apply terms_error in Ht as (Held & Pos & _ & vs & Ev & Hm); try easy.
  destruct (float_sum_factor data t Held Pos) as (c & Hc & Es). rewrite Ev in Es.
  fold (sum_exp vs) in Es.
  assert (0 < sum_exp vs) by (apply sum_exp_pos; now destruct Hm).
  apply moved_inputs in Hm; auto using paper_argument_range. set (y := log_sum_exp xs) in *.
  set (lost := min_normal F32 + narrowing data * loss data) in *.
  set (P := in_terms data a r e + paper_argument * (Rabs y + ln k)).
  set (s := float_sum data t) in *.
  assert (Sum : Rabs (ln s - y) <= P - lost).
  { rewrite Es, ln_mult by (easy || eapply factor_pos, Hc). apply factor_ln, Rabs_le_inv in Hc.
    apply Rabs_le_inv in Hm.
    destruct (ln_count _ _ Hn Hk) as [_ L].
    apply (Rmult_le_compat_l paper_argument) in L; [| apply paper_argument_range].
    fold (log_sum_exp vs). unfold P. apply Rabs_le. lra. }
  apply log_split in Hl as (cl & el & -> & Hcl & Hel); [| easy]. pose proof ln_2_range.
  assert (Finish : exists d x, narrow * paper_ln_2 data = ln s * d + x /\
    Rabs (d - 1) <= paper_logarithm data b /\ Rabs x <= lost).
  { apply Rabs_le_inv in Hel. unfold lost. destruct Hd as [-> | ->].
    - exists (cl * 1 * (paper_ln_2 F32 / ln 2)), (el * paper_ln_2 F32).
      split; [rewrite Hnarrow; field; lra |]. split.
      + repeat apply compound_spec; [easy | apply Rabs_le; lra | apply Rle_refl].
      + apply Rabs_le. clear - Hel. simpl in *. lra.
    - apply rounds_split in Hnarrow as (d & x & -> & _ & Hd & Hx'%Rabs_le_inv & _).
      exists (cl * d * (paper_ln_2 F16 / ln 2)), ((el * d + x) * paper_ln_2 F16).
      split; [field; lra |]. split.
      + repeat apply compound_spec; [easy | easy | apply Rle_refl].
      + apply Rabs_le_inv in Hd. apply Rabs_le. clear - Hel Hx' Hd. simpl in *. nra. }
  destruct Finish as (d & x & -> & Fd & Fx).
  replace (ln s * d + x - y) with (ln s * d - y + x) by ring.
  eapply Rle_trans;
    [apply abs_sum; [apply scaled_error; [exact Sum | apply Rle_refl | exact Fd] | exact Fx] |].
  unfold paper_bound. fold P. pose proof (Rabs_pos (d - 1)) as Pd. pose proof (Rabs_pos x) as Px.
  clear - Pd Px Fd Fx. nra.
Qed.

(** Each partial sum is itself a tree that meets these hypotheses, so none overflows. *)
Theorem paper_range data a xs t r e k :
  is_data data -> usable F32 a ->
  Forall (fun x => lowest_input data a <= x <= highest_input data a r e k) xs ->
  Forall2 (paper_term data a) xs (terms t) -> 1 <= k -> count xs <= k ->
  INR (height t) + narrowing data <= r -> 1 <= e -> r * roundoff data < 1 ->
    2 * a * e * roundoff F32 < 1 ->
  Forall (fun x => lowest_input data a <= x <= ln (max_finite data)) xs /\
    float_sum data t <= max_finite data.
Proof.
  intros Hd Ha Hx Ht One Hk Hr He Fr Fe.
  pose proof (counted_terms _ _ _ _ _ Hd Ha Hr He Fr Fe) as Counted.
  pose proof (exp_cost _ _ Ha) as Cost. pose proof (in_one_exp_nonneg _ _ Hd Ha).
  pose proof (pos_INR (height t)) as Ph.
  assert (0 <= ln k) by (apply ln_at_least; now rewrite exp_0).
  assert (Facts : 0 <= in_terms data a r e /\
    in_term data a + INR (height t) * roundoff data <= in_terms data a r e /\ 0 < max_finite data).
  { clear - Hd Counted Cost Ph. unfold in_term, max_finite in *.
    destruct Hd as [-> | ->]; simpl in *; lra. }
  assert (Inside : Forall (fun x => lowest_input data a <= x <= ln (max_finite data)) xs).
  { eapply Forall_impl; [| exact Hx]. unfold highest_input. cbv beta. intros. lra. }
  split; [easy |]. apply terms_error in Ht as (Held & Pos & Reach & vs & Ev & Hm); try easy.
  destruct (float_sum_factor data t Held Pos) as (c & Hc & ->). apply total_nonneg in Pos.
  rewrite Ev in *.
  set (l := INR (height t) * roundoff data) in *. set (top := ln (max_finite data) - ln k - l).
  assert (Total : total (map exp vs) <= count xs * exp top).
  { clear Ev Held Pos Inside Hk.
    induction Hm as [| x v xs vs Hv%Rabs_le_inv _ IH]; [unfold count; simpl; lra |].
    apply Forall_cons_iff in Hx as [Hx Hxs], Reach as [Reach Rs]. specialize (IH Hxs Rs).
    rewrite count_cons. simpl.
    apply (Rmult_le_compat_l paper_argument) in Reach; [| apply paper_argument_range].
    assert (exp v <= exp top)
      by (apply exp_le; unfold top, highest_input, in_one_exp, reach in *; lra). lra. }
  replace (max_finite data) with (k * exp top * exp l).
  - pose proof (exp_pos top) as Pt.
    apply Rmult_le_compat; [easy | left; eapply factor_pos, Hc | clear - Total Hk Pt; nra |
      apply Hc].
  - rewrite <- (exp_ln k), <- !exp_plus, <- (exp_ln (max_finite data)) by lra. f_equal. unfold top.
    ring.
Qed.

Definition rounded_term data x :=
  nearest data (nearest F32 (exp (nearest F32 (x * log2_e) * ln 2))).
Definition rounded_terms data x y :=
  Merge (Term (rounded_term data x)) (Term (rounded_term data y)).

Lemma rounded_terms_spec data x y : Forall2 (paper_term data 2) [x;
  y] (terms (rounded_terms data x y)).
Proof.
  assert (forall x, paper_term data 2 x (rounded_term data x)); [| simpl; auto].
  do 2 eexists. split; [apply nearest_rounds |]. split; [apply nearest_exp; lra |].
  split; [apply generic_format_round; auto with typeclass_instances | easy].
Qed.

Example paper_range_example :
  Forall (fun x => lowest_input F16 2 <= x <= ln (max_finite F16)) [-9.5; 10] /\
  float_sum F16 (rounded_terms F16 (-9.5) 10) <= max_finite F16.
Proof.
  apply (paper_range F16 2 _ _ 2 1 2); auto using two_ulps_are_usable, rounded_terms_spec;
    [now right | | unfold count; simpl; lra ..].
  assert (0 <= in_one_exp F16 2 <= 0.1).
  { split; [apply in_one_exp_nonneg; [now right | apply two_ulps_are_usable] |].
    unfold in_one_exp, gamma, growth, paper_argument, compound, off, log2_e, max_finite. simpl.
    apply Rmax_case; interval. }
  unfold lowest_input, highest_input, in_terms, gamma, growth, max_finite. simpl.
  repeat (apply Forall_cons || apply Forall_nil); split; apply Rminus_le; interval.
Qed.

Example paper_error_example :
  let v := nearest F16 (nearest F32 (ln (float_sum F16 (rounded_terms F16 (-9.5) 10)) / ln 2)) *
    paper_ln_2 F16 in
  Rabs (v - log_sum_exp [-9.5; 10]) <= paper_bound F16 2 2 2 1 2 (log_sum_exp [-9.5; 10]).
Proof.
  apply (paper_error F16 2 2 _ (rounded_terms F16 (-9.5) 10)); auto using two_ulps_are_usable,
    rounded_terms_spec;
    [now right | apply paper_range_example | | easy | unfold count; simpl; lra ..].
  do 2 eexists. split; [apply nearest_accurate; lra |]. split; [apply nearest_rounds | easy].
Qed.
