(** A scan that merges by log-add-exp, in any tree and any format, underflow included.

    A merge of p and q computes max p q + log (1 + exp (- |p - q|)). With log1p, the inner sum is
    exact, which the model admits. An input may be rounded to the compute type first. *)

From Interval Require Import Tactic.
From Tileproof.Bounds Require Export LogSumExp ScanFormulas.

Definition log_add_exp f a b p q c := exists gap power sum log,
  rounds f (Rabs (p - q)) gap /\ accurate_exp f a (- gap) power /\ rounds f (1 + power) sum /\
  accurate f b (ln sum) log /\ rounds f (Rmax p q + log) c.

(** A merge with -inf, which is [Nothing], is exact. *)
Inductive merged_by_log_add_exp f a b : tree -> R -> Prop :=
| convert x c : rounds f x c -> merged_by_log_add_exp f a b (Term x) c
| keep_left l r c : merged_by_log_add_exp f a b l c -> terms r = [] ->
  merged_by_log_add_exp f a b (Merge l r) c
| keep_right l r c : terms l = [] -> merged_by_log_add_exp f a b r c ->
  merged_by_log_add_exp f a b (Merge l r) c
| add_both l r p q c : merged_by_log_add_exp f a b l p -> merged_by_log_add_exp f a b r q ->
    log_add_exp f a b p q c -> merged_by_log_add_exp f a b (Merge l r) c.

(** * One merge *)

Lemma decay_is_flat x y : 0 <= x -> 0 <= y -> Rabs (exp (- x) - exp (- y)) <= Rabs (x - y).
Proof.
  assert (Half : forall x y, 0 <= x -> exp (- x) - exp (- y) <= Rabs (x - y)).
  { clear. intros x y Hx. replace (- y) with (- x + (x - y)) by ring. rewrite exp_plus.
    pose proof (exp_tangent (x - y)). pose proof (exp_pos (- x)). pose proof (exp_le_1 (- x)).
    pose proof (abs_between (x - y)). pose proof (Rabs_pos (x - y)). nra. }
  intros Hx Hy. pose proof (Half x y Hx). pose proof (Half y x Hy).
  rewrite (Rabs_minus_sym y) in *. apply Rabs_le. lra.
Qed.

Lemma gap_error f d gap : 0 <= d -> rounds f d gap ->
  Rabs (exp (- gap) - exp (- d)) <= loss f + roundoff f * (1 - exp (- d)).
Proof.
  intros Hd Hg. pose proof (rounds_nonneg _ _ _ Hg Hd).
  apply rounds_split in Hg as (c & e & E & Hp%factor_pos & Hc%Rabs_le_inv & He & _).
  apply (abs_via (exp (- (d * c)))).
  - eapply Rle_trans; [apply decay_is_flat; nra |]. now replace (gap - d * c) with e by lra.
  - replace (- (d * c)) with (c * - d) by ring. pose proof (exp_le_1 (- d)). apply Rabs_le.
    destruct (Rle_dec c 1).
    + pose proof (exp_concave_power c (- d)).
      assert (exp (- d) <= exp (c * - d)) by (apply exp_le; nra). nra.
    + pose proof (exp_convex_power c (- d)).
      assert (exp (c * - d) <= exp (- d)) by (apply exp_le; nra). nra.
Qed.

Lemma power_error f a d gap power : usable f a -> 0 <= d -> rounds f d gap ->
  accurate_exp f a (- gap) power ->
  Rabs (power - exp (- d)) <=
  2 * a * roundoff f * exp (- d) + 1.146 * (roundoff f * (1 - exp (- d))) + 0.0005 * roundoff f.
Proof.
  sane f. pose proof (loss_small f).
  intros Ha Hd Hg%gap_error (c & k & -> & Hc & Hk & Small)%exp_split; try easy.
  apply usable_range in Ha. apply Rabs_le_inv in Hg. pose proof (exp_le_1 (- d)).
  pose proof (exp_pos (- d)).
  pose proof (exp_pos (- gap)). set (T := exp (- d)) in *. set (V := exp (- gap)) in *.
  set (A := 2 * a * roundoff f) in *. set (u := roundoff f) in *.
  assert (HT : 0 < T <= 1) by lra. assert (PV : 0 < V) by easy.
  assert (0 <= u * (1 - T) <= u) by (clear - HT H; nra).
  assert (- (0.13 * (u * (1 - T))) <= k <= 0.13 * (u * (1 - T))).
  { destruct Small as [-> | Small]; [lra |].
    assert (V <= 0.001) by (clear - Small Ha PV H0 H3; nra).
    assert (Tiny : T <= 0.01) by lra. assert (u * T <= u / 100) by (clear - Tiny H; nra). lra. }
  assert (- (A * V) <= V * c - V <= A * V) by (apply Rabs_le_inv in Hc; clear - Hc PV; nra).
  assert (A * V <= A * T + (loss f + u * (1 - T)) / 64) by (clear - Hg Ha H; nra).
  apply Rabs_le. lra.
Qed.

Lemma exact_log_add_exp p q : ln (exp p + exp q) = Rmax p q + ln (1 + exp (- Rabs (p - q))).
Proof.
  pose proof (exp_pos (- Rabs (p - q))).
  rewrite <- (ln_exp (Rmax p q)), <- ln_mult by (apply exp_pos || lra).
  f_equal. rewrite Rmult_plus_distr_l, <- exp_plus, Rmult_1_r. clear.
  by_cases; try lra; [rewrite Rplus_comm | |]; do 2 f_equal; lra.
Qed.

Lemma merge_error f a b p q c : usable f a -> usable f b -> log_add_exp f a b p q c ->
  moved (roundoff f) (roundoff f * per_log_add_exp a b) (ln (exp p + exp q)) c.
Proof.
  sane f. pose proof (loss_small f).
  intros Ha Hb (gap & power & sum & log & Hg & Hp & Hs & Hl & Hc).
  pose proof (power_error f a _ _ _ Ha (Rabs_pos _) Hg Hp) as Ep. destruct Hp as [Hp _].
  apply accurate_error in Hl; [| easy]. apply rounds_error in Hc. apply usable_range in Ha, Hb.
  apply rounds_normal in Hs as (cs & Hcs & ->); [| right; rewrite Rabs_pos_eq; lra].
  rewrite exact_log_add_exp. assert (HT : 0 < exp (- Rabs (p - q)) <= 1).
  { split; [apply exp_pos | apply exp_le_1; pose proof (Rabs_pos (p - q)); lra]. }
  clear Hg. set (T := exp (- Rabs (p - q))) in *. set (u := roundoff f) in *.
  set (A := 2 * a * u) in *. set (B := 2 * b * u) in *.
  (* The errors of exp and log shrink with r as fast as that of the gap grows. *)
  set (r := (1 - T) / (1 + T)). assert (Er : r * (1 + T) = 1 - T) by (unfold r; field; lra).
  assert (Hr : 0 <= r <= 1) by (clear - Er HT; nra).
  assert (HL : 0 <= ln (1 + T) <= 0.6932 * (1 - r)).
  { split; [apply ln_at_least; rewrite exp_0; lra |].
    replace (1 + T) with (2 * / (1 + r)) by (unfold r; field; lra).
    rewrite ln_mult, ln_Rinv by (try apply Rinv_0_lt_compat; lra).
    assert (Chord : r * ln 2 <= ln (1 + r)).
    { apply ln_at_least. eapply Rle_trans; [now apply exp_concave_power | rewrite exp_ln; lra]. }
    assert (Two : ln 2 <= 0.6932) by interval. clear - Two Chord Hr. nra. }
  set (x := A / 2 * (1 - r) + 1.146 * (u * r) + 0.0005 * u).
  assert (Hx : 0 <= x <= 0.0079) by (unfold x; clear - Hr Ha H H0; nra).
  assert (Hf : factor (growth x - x * x / 8) ((1 + power) / (1 + T))).
  { apply factor_relative; [lra |].
    replace ((1 + power) / (1 + T) - 1) with ((power - T) * / (1 + T)) by (field; lra).
    rewrite Rabs_mult, (Rabs_pos_eq (/ _)) by (left; apply Rinv_0_lt_compat; lra).
    apply quotient_le; [lra |].
    replace (x * (1 + T)) with (A * T + 1.146 * (u * (1 - T)) + 0.0005 * u * (1 + T))
      by (unfold x, r; field; lra).
    clear - Ep HT H. nra. }
  assert (E1 : Rabs (ln ((1 + power) * cs) - ln (1 + T)) <= 1.008 * x + u).
  { pose proof (factor_mul _ _ _ _ Hf Hcs) as F.
    replace ((1 + power) * cs) with ((1 + T) * ((1 + power) / (1 + T) * cs)) by (field; lra).
    rewrite ln_mult by (lra || eapply factor_pos, F). apply factor_ln, Rabs_le_inv in F.
    pose proof (growth_at_most x 0.0079 Hx). pose proof (Rle_0_sqr x). unfold Rsqr in *.
    apply Rabs_le. lra. }
  set (s := ln ((1 + power) * cs)) in *. set (L := ln (1 + T)) in *.
  set (e := 1.0157 * (1.008 * x + u) + 0.6932 * (B * (1 - r)) + 0.0025 * u).
  assert (E2 : Rabs (log - L) <= e).
  { eapply Rle_trans; [apply (abs_via s); eassumption |].
    assert (Hs : Rabs s <= 0.6932 * (1 - r) + (1.008 * x + u)) by (clear - E1 HL; by_cases; lra).
    apply (Rmult_le_compat_l B) in Hs; [| lra].
    assert (B * (1.008 * x + u) <= (1.008 * x + u) / 64) by (clear - Hb Hx H; nra).
    assert (B * min_normal f <= u / 512) by (clear - Hb H1 H2 H3; nra). unfold e. lra. }
  assert (Hm : u * Rabs (Rmax p q + log) <= u * Rabs (Rmax p q + L) + e / 256).
  { pose proof (Rabs_triang (Rmax p q + L) (log - L)) as Tr.
    replace (Rmax p q + L + (log - L)) with (Rmax p q + log) in Tr by ring.
    pose proof (Rabs_pos (log - L)) as P. clear - Tr P E2 H H0. nra. }
  assert (u * r <= A * r /\ u * r <= B * r /\ 0 <= u * r) as (? & ? & ?)
    by (clear - Ha Hb Hr H; nra).
  unfold moved, per_log_add_exp. apply Rabs_le_inv in Hc, E2. apply Rabs_le. unfold e, x, A, B in *.
  lra.
Qed.

(** * The whole tree, a level at a time *)

(** [c] stands for [xs] after so many levels, on each of which a value is [moved]. *)
Inductive after e l : nat -> list R -> R -> Prop :=
| after_none x : after e l 0 [x] x
| after_one d xs p c : after e l d xs p -> moved e l p c -> after e l (S d) xs c
| after_two d xs ys p q c : after e l d xs p -> after e l d ys q ->
  moved e l (ln (exp p + exp q)) c ->
    after e l (S d) (xs ++ ys) c.

Inductive level e l d : list R -> list R -> Prop :=
| level_nil : level e l d [] []
| level_cons xs c rest cs : after e l d xs c -> level e l d rest cs ->
  level e l d (xs ++ rest) (c :: cs).

Lemma after_count e l d xs c : after e l d xs c -> 1 <= count xs.
Proof. induction 1; [apply Rle_refl | easy | rewrite count_app; lra]. Qed.

Lemma level_below e l d xs cs : level e l (S d) xs cs -> exists below exact,
  level e l d xs below /\ sum_exp exact = sum_exp below /\ Forall2 (moved e l) exact cs /\
  count exact <= count xs /\ (exact = [] -> xs = []).
Proof.
  unfold sum_exp. induction 1 as [| xs c rest cs Hc _ (below & exact & Hl & Hs & Hm & Hk & _)].
  { exists [], []. repeat split; auto using level_nil, Rle_refl. }
  pose proof (after_count _ _ _ _ _ Hc). rewrite count_app.
  inversion Hc as [| ? ? p | ? ys zs p q]; subst.
  - exists (p :: below), (p :: exact). rewrite count_cons. simpl.
    repeat split; auto using level_cons; easy || lra.
  - exists (p :: q :: below), (ln (exp p + exp q) :: exact). rewrite count_cons, <- app_assoc.
    simpl.
    rewrite exp_ln by (apply Rplus_lt_0_compat; apply exp_pos).
    repeat split; auto using level_cons; easy || lra.
Qed.

Lemma level_error e C k d : 0 <= e <= 1 -> 0 <= C -> forall xs cs, level e (e * C) d xs cs ->
  xs <> [] -> count xs <= k ->
  Rabs (log_sum_exp cs - log_sum_exp xs) <=
    (exp (INR d * e) - 1) * (Rabs (log_sum_exp xs) + ln k + C).
Proof.
  intros He HC. induction d as [| d IH]; intros xs cs Hl Hx Hk.
  - replace cs with xs. { simpl. rewrite Rmult_0_l, exp_0. apply Rabs_le. lra. }
    clear - Hl. induction Hl as [| ? ? ? ? H]; [easy |]. inversion H. simpl. congruence.
  - apply level_below in Hl as (below & exact & Hl & Hs & Hm & Hc & Hn).
    specialize (IH _ _ Hl Hx Hk).
    apply moved_inputs in Hm; [| easy | tauto]. destruct (ln_count exact k); [tauto | lra |].
    replace (log_sum_exp exact) with (log_sum_exp below) in Hm by (unfold log_sum_exp; congruence).
    eapply Rle_trans; [apply (abs_via (log_sum_exp below)); eassumption |].
    rewrite S_INR, (Rmult_plus_distr_r (INR d)), Rmult_1_l, exp_plus.
    pose proof (Rabs_triang_inv (log_sum_exp below) (log_sum_exp xs)).
    pose proof (Rabs_pos (log_sum_exp xs)).
    set (G := Rabs (log_sum_exp xs) + ln k + C) in *. pose proof (exp_pos (INR d * e)).
    set (g := exp (INR d * e)) in *.
    assert (0 <= g * G) by (unfold G; nra). pose proof (exp_tangent e).
    assert (e * (Rabs (log_sum_exp below) + ln (count exact) + C) <= e * (g * G))
      by (apply Rmult_le_compat_l; unfold G in *; lra).
    assert (g * G * (1 + e) <= g * G * exp e) by now apply Rmult_le_compat_l. lra.
Qed.

Lemma merged_after f a b t c : usable f a -> usable f b -> merged_by_log_add_exp f a b t c ->
  forall d, (height t < d)%nat ->
    after (roundoff f) (roundoff f * per_log_add_exp a b) d (terms t) c.
Proof.
  sane f. pose proof (loss_small f). intros Ha Hb Hm. set (l := roundoff f * per_log_add_exp a b).
  assert (Hl : loss f <= l) by (destruct Ha, Hb; unfold l, per_log_add_exp; nra).
  induction Hm as [x c Hc%rounds_error | ? ? ? _ IH E | ? ? ? E _ IH | ? ? p q ? _ IHl _ IHr Hc];
    simpl; intros d Hd.
  - destruct d as [| d]; [lia |]. apply after_one with x; [| unfold moved; lra]. clear Hd.
    induction d; [constructor |]. apply after_one with x; [easy |]. pose proof (Rabs_pos x).
    apply Rabs_le. nra.
  - rewrite E, app_nil_r. apply IH. lia.
  - rewrite E. apply IH. lia.
  - destruct d as [| d]; [lia |].
    apply after_two with p q; [apply IHl; lia | apply IHr; lia | now apply merge_error].
Qed.

Theorem log_add_exp_error f a b t c levels k :
  usable f a -> usable f b -> merged_by_log_add_exp f a b t c ->
  (height t < levels)%nat -> INR levels * roundoff f < 1 -> count (terms t) <= k ->
  let y := log_sum_exp (terms t) in
  Rabs (c - y) <= gamma f (INR levels) * (Rabs y + ln k + per_log_add_exp a b).
Proof.
  sane f. intros Ha Hb Hm Hd Hu Hk y. pose proof (merged_after _ _ _ _ _ Ha Hb Hm _ Hd) as After.
  assert (Hn : terms t <> []) by (intros E; apply after_count in After; rewrite E in After;
    unfold count in After; simpl in After; lra).
  assert (HC : 0 <= per_log_add_exp a b) by (destruct Ha, Hb; unfold per_log_add_exp; lra).
  pose proof (level_cons _ _ _ _ _ _ _ After (level_nil _ _ _)) as Hl. rewrite app_nil_r in Hl.
  apply (level_error _ _ k) in Hl; try easy; [| lra].
  replace (log_sum_exp [c]) with c in Hl
    by (unfold log_sum_exp, sum_exp; simpl; now rewrite Rplus_0_r, ln_exp).
  apply Rle_trans with (1 := Hl), Rmult_le_compat_r.
  - pose proof (ln_count _ _ Hn Hk). pose proof (Rabs_pos y). fold y. lra.
  - apply exp_growth in Hu. unfold gamma. lra.
Qed.

(** A kernel whose every step is correctly rounded. *)
Definition rounded_log_add_exp t p q :=
  nearest t (Rmax p q +
    nearest t (ln (nearest t (1 + nearest t (exp (- nearest t (Rabs (p - q)))))))).

Lemma rounded_pair (t : format) x y :
  merged_by_log_add_exp t 2 2 (Merge (Term x) (Term y)) (rounded_log_add_exp t x y).
Proof.
  apply add_both with x y; try apply convert, rounds_exactly. do 4 eexists.
  split; [apply nearest_rounds |]. split; [apply nearest_exp; lra |].
  split; [apply nearest_rounds |].
  split; [apply nearest_accurate; lra | apply nearest_rounds].
Qed.

Example log_add_exp_error_example :
  let y := log_sum_exp [0; -20] in
  Rabs (rounded_log_add_exp F16 0 (-20) - y) <=
    gamma F16 (INR 2) * (Rabs y + ln 2 + per_log_add_exp 2 2).
Proof.
  apply (log_add_exp_error F16 2 2 (Merge (Term 0) (Term (-20))));
    auto using two_ulps_are_usable, rounded_pair; unfold count; simpl; lra.
Qed.
