(** [Partial::merge] of [lcse/partial.rs]: the running bound covers the error, in every tier.

    Every floating-point operation is modelled, those of the bound too. A plain number is a
    double-double whose low part is zero. Inputs are finite or −∞, and two maxima have a finite
    difference. [Partial::finish] is not covered. *)

From Interval Require Import Tactic.
From Tileproof.Bounds Require Export LogSumExp.
From Tileproof.Fast Require Export Short.

Inductive tier := Plain | Shortened | Doubled.

Definition by_tier {A} n (first second : A) :=
  match n with Plain => first | _ => second end.

Definition sum_in n a b := by_tier n (plain (fl (high a + high b))) (add a b).
Definition product_in n a b := by_tier n (plain (fl (high a * high b))) (mul a b).

Definition decay_in n table d :=
  match n with
  | Plain => plain (decay (high d) (low d))
  | Shortened => short_decay table d
  | Doubled => double_decay table d
  end.

Definition decay_error_in n :=
  match n with
  | Plain => DECAY_ERROR
  | Shortened => SHORT_DECAY_ERROR
  | Doubled => DOUBLE_DECAY_ERROR
  end.

Definition rounding_in n := by_tier n ROUNDING_ERROR DOUBLE_ROUNDING_ERROR.
Definition term_error n := decay_error_in n + 2 * rounding_in n.

Record partial := Partial { top : R; rest : Double.double; error : R }.

Definition single x := Partial x (plain 0) 0.

Definition weighed n lead trail factor (is_dropped : bool) :=
  let weight := sum_in n (rest trail) (plain 1) in
  let term := product_in n weight factor in
  let sum := sum_in n (rest lead) term in
  let dropped := if is_dropped then fl (DROPPED_TERM * high weight) else 0 in
  let made := fl (high sum * rounding_in n + fl (high term * term_error n + dropped)) in
  Partial (top lead) sum (fl (fl (error trail * high factor + error lead) + made)).

Definition absorb n table lead trail :=
  let distance := two_sum (top lead) (- top trail) in
  if Rlt_dec DROP_DISTANCE (high distance)
  then weighed n lead trail (plain 0)
    (if Rlt_dec (high distance) IGNORE_DISTANCE then true else false)
  else weighed n lead trail (decay_in n table distance) false.

(** [None] has the maximum −∞. Its distance is not near and is not dropped, and its rest is zero. *)
Definition merge n table a b :=
  match a, b with
  | Some a, Some b =>
    Some (if Rlt_dec (top a) (top b) then absorb n table b a else absorb n table a b)
  | Some a, None | None, Some a => Some (weighed n a (single 0) (plain 0) false)
  | None, None => None
  end.

Fixpoint merged n table t :=
  match t with
  | Nothing => None
  | Term x => Some (single x)
  | Merge l r => merge n table (merged n table l) (merged n table r)
  end.

(** * The number types *)

Definition is_number n a := is_double a /\ 0 <= value a /\ by_tier n (low a = 0) True.

Ltac in_tier n :=
  destruct n; cbv [term_error rounding_in decay_error_in by_tier ROUNDING_ERROR
    DOUBLE_ROUNDING_ERROR DECAY_ERROR SHORT_DECAY_ERROR DOUBLE_DECAY_ERROR] in *.

Lemma plain_is_number n x : holds F64 x -> 0 <= x -> is_number n (plain x).
Proof. split; [now apply plain_is_double |]. rewrite plain_value. now destruct n. Qed.

Lemma number_high n a : is_number n a -> 0 <= value a /\ 0 <= high a /\
  (1 - u) * high a <= value a <= (1 + u) * high a.
Proof.
  intros ((_ & _ & L) & P & _). apply Rabs_le_inv in L. unfold value, u in *. by_cases; lra.
Qed.

Lemma fl_nonneg x : 0 <= x -> 0 <= fl x.
Proof. intros. rewrite <- (nearest_zero F64). now apply nearest_le. Qed.

Lemma fl_above x : 0 <= x -> 0 <= fl x /\ (1 - u) * x - eta <= fl x.
Proof. split; [now apply fl_nonneg |]. pose proof (fl_near x x ltac:(linear)). linear. Qed.

Lemma sum_in_error n a b : is_number n a -> is_number n b -> is_number n (sum_in n a b) /\
  Rabs (value (sum_in n a b) - (value a + value b)) <= rounding_in n * (value a + value b).
Proof.
  intros (A & Pa & La) (B & Pb & Lb). unfold sum_in. in_tier n.
  { rewrite plain_value. unfold value in *. rewrite La, Lb in *.
    split; [apply plain_is_number; [apply nearest_held | apply fl_nonneg; lra] |].
    pose proof (sum_near _ _ (high a + high b) (proj1 A) (proj1 B) ltac:(linear)). linear. }
  all: destruct (signed_add_error a b A B) as [D E]; [unfold keeps; rewrite !Rabs_pos_eq; linear |].
  all: rewrite (Rabs_pos_eq _ Pa), (Rabs_pos_eq _ Pb) in E.
  all: split; [split; [| split] |]; try easy; linear.
Qed.

Lemma sum_in_zero n a : is_number n a -> value (sum_in n a (plain 0)) = value a.
Proof.
  intros ((H & L & S) & _ & Z). destruct n; cbn [sum_in by_tier] in *.
  { rewrite plain_value. unfold value. rewrite Z. cbn [plain high]. zeros. now apply nearest_exact. }
  all: unfold add; change (high (plain 0)) with 0; rewrite (two_sum_zero _ H); cbn [plain high low].
  all: zeros; rewrite !(nearest_exact _ _ L); apply ordered_sum_exact; try easy.
  all: pose proof (Rabs_pos (high a)); unfold u in S; lra.
Qed.

Lemma product_in_error n a b : is_number n a -> is_number n b -> 2 * eta <= value a * value b ->
  is_number n (product_in n a b) /\
  Rabs (value (product_in n a b) - value a * value b) <= rounding_in n * (value a * value b) + eta.
Proof.
  intros (A & _ & La) (B & _ & Lb) P. unfold product_in. in_tier n.
  { rewrite plain_value. unfold value in *. rewrite La, Lb in *.
    split; [apply plain_is_number; [apply nearest_held | apply fl_nonneg; linear] |].
    pose proof (fl_near (high a * high b) (high a * high b) ltac:(linear)). linear. }
  all: destruct (mul_error a b A B) as [D E]; rewrite (Rabs_pos_eq (_ * value b)) in E by linear.
  all: split; [split; [| split] |]; try easy; linear.
Qed.

Lemma product_in_zero n a : product_in n a (plain 0) = plain 0.
Proof.
  destruct n; cbv [product_in by_tier mul two_product ordered_sum plain]; cbn [high low]; now zeros.
Qed.

Lemma decay_in_error n table d : is_table table -> is_double d -> 0 <= high d <= 610 ->
  is_number n (decay_in n table d) /\
  Rabs (value (decay_in n table d) - exp (- value d)) <=
    decay_error_in n * exp (- value d).
Proof.
  intros T D X. pose proof (exp_pos (- value d)). destruct n; cbn [decay_in decay_error_in].
  - destruct D as (_ & _ & L). pose proof (decay_error (high d) (low d) ltac:(linear) L) as E.
    rewrite plain_value. split; [| exact E]. rewrite (Rabs_pos_eq (high d)) in L by lra.
    apply plain_is_number; [apply decay_held | unfold DECAY_ERROR, value in *]; linear.
  - destruct (short_decay_error table d T D X) as [Double E]. split; [| exact E].
    split; [easy |]. split; [unfold SHORT_DECAY_ERROR in E; linear | easy].
  - destruct (double_decay_error table d T D X) as [Double E]. split; [| exact E].
    split; [easy |]. split; [unfold DOUBLE_DECAY_ERROR in E; linear | easy].
Qed.

(** * One merge *)

Lemma dropped_facts :
  eta <= 1e-46 * DROPPED_TERM /\ 16 * least_argument <= DROPPED_TERM <= 1e-50 /\
  exp (- (DROP_DISTANCE - 0.1)) <= DROPPED_TERM / 2 /\
  DROPPED_TERM / 4 <= exp (- (DROP_DISTANCE + 0.1)).
Proof.
  change eta with (bpow radix2 (-1022)). unfold least_argument, DROPPED_TERM, DROP_DISTANCE.
  rewrite !bpow_powerRZ. simpl (IZR radix2). repeat split; apply Rminus_le; interval.
Qed.

(** More than a term that is left out of the bound. *)
Definition ignored := bpow radix2 (-1154).

Lemma ignored_facts : exp (- (IGNORE_DISTANCE - 0.1)) <= ignored /\ 0 < ignored.
Proof.
  split; [| apply bpow_gt_0]. unfold ignored, IGNORE_DISTANCE. rewrite bpow_exp.
  left. apply exp_increasing. simpl (IZR radix2). interval.
Qed.

Definition is_partial n p := is_number n (rest p) /\ holds F64 (error p) /\ 0 <= error p.

Lemma one_is_number n : is_number n (plain 1).
Proof. apply plain_is_number; [apply one_held | lra]. Qed.

Lemma term_near n a f X : is_number n a -> is_number n f -> DROPPED_TERM / 4 <= X ->
  Rabs (value f - X) <= decay_error_in n * X ->
  let term := product_in n (sum_in n a (plain 1)) f in let exact := (value a + 1) * X in
  is_number n term /\ Rabs (value term - exact) <= (1 + 1e-13) * term_error n * exact.
Proof.
  intros A F Least E. destruct (sum_in_error n a _ A (one_is_number n)) as [W Ew].
  rewrite plain_value in Ew. set (w := sum_in _ _ _) in *. clearbody w. cbv zeta.
  destruct dropped_facts as [Eta _], A as (_ & Pa & _). pose proof eta_small as Small.
  assert (0 <= value a * X) by (apply Rmult_le_pos; lra).
  pose proof (abs_product _ (value f) _ ((1 + 1e-14) * X) Ew ltac:(clear Ew; in_tier n; linear)).
  pose proof (abs_product (value a + 1) _ (value a + 1) _ ltac:(apply Rabs_le; lra) E). clear E Ew.
  destruct (product_in_error n w f W F) as [T Et]; [in_tier n; linear |]. split; [easy |].
  set (term := product_in _ _ _) in *. clearbody term. in_tier n; linear.
Qed.

Lemma weighed_near n lead trail f X : is_partial n lead -> is_partial n trail -> is_number n f ->
  DROPPED_TERM / 4 <= X -> Rabs (value f - X) <= decay_error_in n * X ->
  let p := weighed n lead trail f false in
  let exact := value (rest lead) + (value (rest trail) + 1) * X in
  is_partial n p /\ Rabs (value (rest p) - exact) <= 1e-14 * exact /\
  Rabs (value (rest p) - exact) <= (1 + 1e-12) * error p - (error lead + error trail * X).
Proof.
  intros (Nl & _ & El) (Nt & _ & Et) F Least E.
  destruct (term_near n _ f X Nt F Least E) as [T Term].
  cbv [weighed is_partial]. cbn [rest error]. set (term := product_in _ _ _) in *. clearbody term.
  destruct (sum_in_error n _ _ Nl T) as [S Sum]. set (sum := sum_in _ _ _) in *. clearbody sum.
  pose proof (number_high n _ F) as Hf. pose proof (number_high n _ T) as Ht.
  pose proof (number_high n _ S) as Hs. destruct dropped_facts as [Eta _], Nl as (_ & Pl & _).
  pose proof eta_small as Small.
  assert (A : X <= (value (rest trail) + 1) * X).
  { pose proof (Rmult_le_pos _ X (proj1 (proj2 Nt))). lra. }
  set (a := (_ + 1) * X) in *. clearbody a.
  assert (Inherited : (1 - 1e-14) * X <= high f) by (clear - Hf E Least Eta; in_tier n; linear).
  apply (Rmult_le_compat_l _ _ _ Et) in Inherited. clear Hf E.
  assert (0 <= error trail * X) by (apply Rmult_le_pos; lra).
  pose proof (fl_above (error trail * high f + error lead) ltac:(lra)) as F1.
  pose proof (fl_above (high term * term_error n + 0) ltac:(clear - Ht; in_tier n; lra)) as F2.
  set (m := fl (high term * _ + 0)) in *.
  pose proof (fl_above (high sum * rounding_in n + m) ltac:(clear - Hs F2; in_tier n; lra)) as F3.
  set (made := fl (_ + m)) in *. set (old := fl (_ + error lead)) in *.
  pose proof (fl_above (old + made) ltac:(lra)) as F4. clearbody old made m.
  split; [split; [easy | split; [apply nearest_held | easy]] |]. in_tier n; split; linear.
Qed.

Lemma weighed_far n lead trail is_dropped : is_partial n lead -> is_partial n trail ->
  let p := weighed n lead trail (plain 0) is_dropped in
  is_partial n p /\ value (rest p) = value (rest lead) /\
  error lead + (if is_dropped then 0.9 * DROPPED_TERM * (value (rest trail) + 1) else 0) <=
    (1 + 1e-12) * error p.
Proof.
  intros (Nl & Hl & El) (Nt & _). cbv [weighed is_partial]. cbn [rest error].
  rewrite product_in_zero.
  change (high (plain 0)) with 0. zeros. rewrite (nearest_exact _ _ Hl).
  destruct (sum_in_error n _ _ Nl (plain_is_number n 0 (generic_format_0 _ _) (Rle_refl _)))
    as [S _].
  set (least := if is_dropped then 0.9 * _ * _ else 0). set (d := if is_dropped then _ else 0).
  assert (D : holds F64 d /\ 0 <= least <= d).
  { unfold least, d. destruct is_dropped; [| split; [apply generic_format_0 | lra]].
    split; [apply nearest_held |]. destruct dropped_facts as [Eta _]. pose proof eta_small.
    destruct (sum_in_error n _ _ Nt (one_is_number n)) as [W%number_high E].
    rewrite plain_value in E.
    set (w := sum_in _ _ (plain 1)) in *. clearbody w. destruct Nt as (_ & Pt & _).
    assert (Weight : 0.99 * (value (rest trail) + 1) <= high w) by (in_tier n; linear). clear E W.
    apply (Rmult_le_compat_l DROPPED_TERM) in Weight, Pt; [| lra ..].
    pose proof (fl_above (DROPPED_TERM * high w) ltac:(lra)). linear. }
  clearbody d least. destruct D as [Hd D]. rewrite (nearest_exact _ _ Hd).
  set (made := fl (_ + d)). assert (M : d <= made).
  { rewrite <- (nearest_exact _ _ Hd) at 1. apply nearest_le. apply number_high in S.
    set (sum := sum_in _ _ _) in *. clearbody sum. in_tier n; lra. }
  split; [split; [easy | split; [apply nearest_held | apply fl_nonneg; lra]] |].
  split; [now apply sum_in_zero |].
  pose proof (sum_near _ made (error lead + made) Hl (nearest_held _ _) ltac:(linear)). linear.
Qed.

(** The exact rest [r] of [count] terms. [k] makes up for the roundings of the bound itself. *)
Record tracks n k count p r : Prop := {
  tracks_partial : is_partial n p;
  tracks_top : holds F64 (top p);
  tracks_count : 0 <= r <= count - 1;
  tracks_roughly : r + 1 <= k * (value (rest p) + 1);
  tracks_error : Rabs (r - value (rest p)) <= k * error p + (count - 1) * ignored;
  tracks_least : value (rest p) = 0 \/ 2 * least_argument <= value (rest p) }.

Lemma tracks_le n k l count p r : tracks n k count p r -> k <= l -> tracks n l count p r.
Proof.
  intros [P ? ? ? ? ?] K. pose proof P as ((_ & V & _) & _ & E).
  pose proof (Rmult_le_compat_r _ _ _ V K). pose proof (Rmult_le_compat_r _ _ _ E K).
  split; auto; lra.
Qed.

Lemma single_tracks n x : holds F64 x -> tracks n 1 1 (single x) 0.
Proof.
  split; unfold is_partial; cbn [single top rest error]; rewrite ?plain_value; try easy; try linear.
  split; [apply plain_is_number | split]; try apply generic_format_0; lra.
Qed.

(** [more] terms, which come to [lost], are left out of the sum. *)
Lemma far_tracks n k count more lead trail (is_dropped : bool) r lost :
  tracks n k count lead r -> is_partial n trail -> 1 <= k -> 0 <= lost <= more -> lost <= 1e-13 ->
  lost <= (if is_dropped then 0.9 * DROPPED_TERM * (value (rest trail) + 1) else 0) +
    more * ignored ->
  tracks n (k * (1 + 1e-12)) (count + more) (weighed n lead trail (plain 0) is_dropped) (r + lost).
Proof.
  intros [P Top C Rough E Least] T K More Small Lost.
  destruct (weighed_far n lead trail is_dropped P T) as (Q & V & Bound).
  set (d := if is_dropped then _ else 0) in *. assert (D : 0 <= d).
  { unfold d. destruct is_dropped; [| lra].
    destruct dropped_facts as [Eta _], T as ((_ & T & _) & _).
    apply Rmult_le_pos; linear. }
  clearbody d. apply (Rmult_le_compat_l k) in Bound; [| lra].
  pose proof (Rmult_le_compat_r _ _ _ D K). destruct P as ((_ & Pv & _) & _).
  pose proof (Rmult_le_pos k _ ltac:(lra) Pv).
  split; rewrite ?V; try easy; linear.
Qed.

Lemma near_tracks n k c d lead trail r s f X : tracks n k c lead r -> tracks n k d trail s ->
  1 <= k -> is_number n f -> DROPPED_TERM / 4 <= X <= 1 ->
  Rabs (value f - X) <= decay_error_in n * X ->
  tracks n (k * (1 + 1e-12)) (c + d) (weighed n lead trail f false) (r + (s + 1) * X).
Proof.
  intros [Pl Top Cl Rl El _] [Pt _ Ct Rt Et _] K F [Least Most] E.
  destruct (weighed_near n lead trail f X Pl Pt F Least E) as (Q & Close & Bound). clear E F.
  destruct dropped_facts as (_ & (Large & _) & _), least_argument_size as [[Pos _] _].
  destruct Pl as ((_ & Vl & _) & _), Pt as ((_ & Vt & _) & _), ignored_facts as [_ Z].
  assert (PX : 0 <= X) by lra. pose proof (Rmult_le_pos _ _ Vt PX).
  split; try easy; set (p := weighed _ _ _ _ _) in *; clearbody p.
  - clear - Cl Ct PX Most. nra.
  - apply (Rmult_le_compat_r X _ _ PX) in Rt. clear El Et Bound.
    assert (B : value (rest lead) + 1 + (value (rest trail) + 1) * X <=
      (1 + 1e-12) * (value (rest p) + 1)) by linear.
    apply (Rmult_le_compat_l k) in B; lra.
  - pose proof (Rmult_le_compat_r _ _ _ (Rle_trans _ _ _ (Rabs_pos _) Bound) K).
    pose proof (abs_product _ X _ X Et ltac:(apply Rabs_le; lra)).
    pose proof (Rmult_le_compat_l (d * ignored - ignored) _ _ ltac:(clear - Ct Z; nra) Most).
    clear Et Close Rl Rt. linear.
  - right. clear - Close Vl H Least Large Pos. linear.
Qed.

Lemma absorb_tracks n table k c d lead trail r s : is_table table ->
  tracks n k c lead r -> tracks n k d trail s -> 1 <= k <= 1.1 -> d <= 2 ^ 64 ->
  top trail <= top lead ->
  tracks n (k * (1 + 1e-12)) (c + d) (absorb n table lead trail)
    (r + (s + 1) * exp (top trail - top lead)).
Proof.
  intros Table L T K Few Order. unfold absorb.
  destruct (two_sum_exact (top lead) (- top trail)) as [V D];
    [apply L | apply generic_format_opp, T |].
  set (distance := two_sum _ _) in *. clearbody distance. cbv zeta.
  replace (top trail - top lead) with (- value distance) by lra.
  destruct (number_high Doubled distance) as (Pv & Ph & H); [repeat split; try apply D; lra |].
  assert (Monotone : forall x y, x <= y -> exp (- y) <= exp (- x))
    by (clear; intros x y [H%Ropp_lt_contravar%exp_increasing | ->]; lra).
  destruct dropped_facts as (_ & (_ & Small) & Above & Below), ignored_facts as [Ignored Z].
  pose proof (exp_pos (- value distance)) as PX.
  pose proof (exp_le_1 (- value distance) ltac:(lra)).
  destruct Rlt_dec as [Far | Near].
  - destruct T as [Pt _ Ct Rt _ _].
    pose proof (Monotone (DROP_DISTANCE - 0.1) (value distance)
      ltac:(unfold DROP_DISTANCE, u in *; lra)) as X.
    pose proof (Monotone (IGNORE_DISTANCE - 0.1) (value distance)) as Y. clear Monotone.
    set (x := exp (- value distance)) in *. clearbody x.
    apply far_tracks; [easy | easy | easy | split; [apply Rmult_le_pos; lra | ] | |].
    + apply Rle_trans with (d * 1); [apply Rmult_le_compat |]; lra.
    + apply Rle_trans with (2 ^ 64 * 1e-50); [apply Rmult_le_compat |]; lra.
    + destruct Rlt_dec.
      * destruct Pt as ((_ & Vt & _) & _). pose proof (Rmult_le_pos d ignored).
        pose proof (Rmult_le_compat_r (value (rest trail) + 1) _ _ ltac:(lra) (proj2 K)).
        apply Rle_trans with (1.8 * (value (rest trail) + 1) * (DROPPED_TERM / 2));
          [apply Rmult_le_compat |]; lra.
      * rewrite Rplus_0_l. apply Rmult_le_compat; unfold IGNORE_DISTANCE, u in *; lra.
  - pose proof (Monotone (value distance) (DROP_DISTANCE + 0.1)
      ltac:(unfold DROP_DISTANCE, u in *; lra)).
    destruct (decay_in_error n table distance Table D) as [F E]; [unfold DROP_DISTANCE in *; lra |].
    apply near_tracks; try easy; lra.
Qed.

(** * Any tree *)

Lemma absorb_top n table lead trail : top (absorb n table lead trail) = top lead.
Proof. unfold absorb. now destruct Rlt_dec. Qed.

Definition stands_for n k xs result :=
  match result with
  | None => xs = []
  | Some p => exists r, sum_exp xs = exp (top p) * (r + 1) /\ tracks n k (INR (length xs)) p r
  end.

Lemma stands_for_le n k l xs p : stands_for n k xs p -> k <= l -> stands_for n l xs p.
Proof. destruct p; [| easy]. intros (r & E & T) K. exists r. eauto using tracks_le. Qed.

Lemma merge_stands_for n table k xs ys a b : is_table table ->
  stands_for n k xs a -> stands_for n k ys b -> 1 <= k <= 1.1 ->
  INR (length (xs ++ ys)) <= 2 ^ 64 ->
  stands_for n (k * (1 + 1e-12)) (xs ++ ys) (merge n table a b).
Proof.
  intros Table A B K Few.
  assert (Alone : forall zs p, stands_for n k zs (Some p) ->
    stands_for n (k * (1 + 1e-12)) zs (Some (weighed n p (single 0) (plain 0) false))).
  { intros zs p (r & E & T). exists r. split; [exact E |].
    rewrite <- (Rplus_0_r r), <- (Rplus_0_r (INR _)).
    apply far_tracks; try lra; [easy | apply (single_tracks n 0), generic_format_0]. }
  destruct a as [a |], b as [b |]; cbn [merge];
    [| rewrite B, app_nil_r; auto | rewrite A; auto | now rewrite A, B].
  clear Alone. destruct A as (r & Ea & A), B as (s & Eb & B). unfold stands_for, sum_exp in *.
  rewrite map_app, total_app, Ea, Eb, app_length, plus_INR in *.
  pose proof (pos_INR (length xs)). pose proof (pos_INR (length ys)).
  assert (Shift : forall x y r s,
    exp x * (r + 1) + exp y * (s + 1) = exp x * (r + (s + 1) * exp (y - x) + 1)).
  { clear. intros. replace y with (x + (y - x)) at 1 by ring. rewrite exp_plus. ring. }
  destruct Rlt_dec; rewrite absorb_top; [rewrite Rplus_comm, (Rplus_comm (INR _)) |];
    (eexists; split; [apply Shift | apply absorb_tracks; try easy; lra]).
Qed.

Lemma merged_stands_for n table t : is_table table -> Forall (holds F64) (terms t) ->
  INR (height t) <= 2 ^ 30 -> INR (length (terms t)) <= 2 ^ 64 ->
  stands_for n (1 + 2e-12 * INR (height t)) (terms t) (merged n table t).
Proof.
  intros Table. induction t as [| x | l IHl r IHr]; cbn [terms height merged]; intros Held Low Few.
  - easy.
  - apply (stands_for_le n 1); [| simpl; lra]. exists 0. split; [cbn; ring |].
    now apply single_tracks, (Forall_inv Held).
  - apply Forall_app in Held as [Hl Hr]. rewrite S_INR in *.
    pose proof (le_INR _ _ (Nat.le_max_l (height l) (height r))).
    pose proof (le_INR _ _ (Nat.le_max_r (height l) (height r))). pose proof (pos_INR (height l)).
    pose proof Few as Each. rewrite app_length, plus_INR in Each.
    pose proof (pos_INR (length (terms l))). pose proof (pos_INR (length (terms r))).
    eapply stands_for_le;
      [apply (merge_stands_for n table (1 + 2e-12 * INR (Nat.max (height l) (height r)))) |];
      try easy; try lra; (eapply stands_for_le; [apply IHl || apply IHr; try easy |]; lra).
Qed.

(** The bound needs a quarter of what [SLACK] adds. The rest is one that [ln_1p] is proved for. *)
Theorem merge_error n table t p : is_table table -> Forall (holds F64) (terms t) ->
  INR (height t) <= 2 ^ 30 -> INR (length (terms t)) <= 2 ^ 64 -> merged n table t = Some p ->
  exists r, 0 <= r /\ log_sum_exp (terms t) = top p + ln (1 + r) /\
    Rabs (r - value (rest p)) <= (1 + (SLACK - 1) / 4) * error p + bpow radix2 (-1090) /\
    (high (rest p) = 0 \/ least_argument <= high (rest p)).
Proof.
  intros Table Held Low Few E. pose proof (merged_stands_for n table t Table Held Low Few) as S.
  rewrite E in S. apply (stands_for_le _ _ (1 + (SLACK - 1) / 4)) in S; [| unfold SLACK; lra].
  destruct S as (r & Sum & [(N%number_high & _) _ [P _] _ Error Least]). exists r.
  split; [easy |]. split; [| split].
  - unfold log_sum_exp. rewrite Sum, ln_mult, ln_exp, (Rplus_comm r); [easy | apply exp_pos | lra].
  - apply Rle_trans with (1 := Error), Rplus_le_compat_l. change (-1090)%Z with (64 + -1154)%Z.
    rewrite bpow_plus. apply Rmult_le_compat_r; [apply bpow_ge_0 | simpl bpow; lra].
  - clear - N Least. unfold u in N. lra.
Qed.

Example merge_error_example n : exists p r,
  merged n nearest_table (Merge (Merge Nothing (Term 3)) (Term (-700))) = Some p /\
  log_sum_exp [3; -700] = top p + ln (1 + r).
Proof.
  set (t := Merge _ _).
  edestruct (merge_error n nearest_table t) as (r & _ & E & _);
    [apply nearest_is_table | repeat constructor; now apply small_integer_held | simpl; lra .. |
     reflexivity |].
  eexists. exists r. split; [reflexivity | exact E].
Qed.
