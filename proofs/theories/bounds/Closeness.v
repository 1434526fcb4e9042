(** Errors of signed numbers, in a form that adds and multiplies, and the error of a signed sum.

    An error is measured against a size, such as the sum of the terms' sizes, so the exact result
    may cancel. What underflow loses is kept beside that size, and grows with it. *)

From Coq Require Export Permutation.
From Tileproof.Bounds Require Export LogSumExp.

(** * Sums over a list *)

Definition sum_over {A} (js : list A) (term : A -> R) := total (map term js).

Section SumOver.
Context {A : Type}.
Implicit Types (js ks : list A) (p q : A -> R).

Definition how_many js := INR (length js).

Lemma how_many_app js ks : how_many (js ++ ks) = how_many js + how_many ks.
Proof. unfold how_many. now rewrite app_length, plus_INR. Qed.

Lemma sum_over_app js ks p : sum_over (js ++ ks) p = sum_over js p + sum_over ks p.
Proof. unfold sum_over. now rewrite map_app, total_app. Qed.

Lemma sum_over_one j p : sum_over [j] p = p j.
Proof. apply Rplus_0_r. Qed.

Lemma sum_over_le js p q : (forall j, In j js -> p j <= q j) -> sum_over js p <= sum_over js q.
Proof. unfold sum_over. induction js; simpl; intros; [lra | apply Rplus_le_compat; auto]. Qed.

Lemma sum_over_ext js p q : (forall j, In j js -> p j = q j) -> sum_over js p = sum_over js q.
Proof. intros. unfold sum_over. f_equal. now apply map_ext_in. Qed.

Lemma sum_over_plus js p q : sum_over js (fun j => p j + q j) = sum_over js p + sum_over js q.
Proof. unfold sum_over. induction js; simpl; lra. Qed.

Lemma sum_over_times js c p : sum_over js (fun j => c * p j) = c * sum_over js p.
Proof. unfold sum_over. induction js as [| j js IH]; simpl; rewrite ?IH; ring. Qed.

Lemma sum_over_constant js c : sum_over js (fun _ => c) = how_many js * c.
Proof.
  unfold sum_over, how_many. induction js; [simpl; ring |]. cbn [length]. rewrite S_INR. simpl. lra.
Qed.

Lemma sum_over_nonneg js p : (forall j, In j js -> 0 <= p j) -> 0 <= sum_over js p.
Proof. intros H%sum_over_le. rewrite sum_over_constant in H. lra. Qed.

Lemma sum_over_permutation js ks p : Permutation js ks -> sum_over js p = sum_over ks p.
Proof. unfold sum_over. induction 1; simpl; lra. Qed.

Lemma sum_over_abs js p : Rabs (sum_over js p) <= sum_over js (fun j => Rabs (p j)).
Proof.
  unfold sum_over. induction js; simpl; [rewrite Rabs_R0; lra | auto using abs_sum, Rle_refl].
Qed.

End SumOver.

(** * Closeness *)

(** [v] stands for [x], whose terms have the [size]. Its relative error is a factor of size [l],
    and [bulk] is the size with all that was lost. *)
Definition close l x size bulk v :=
  0 <= l /\ Rabs x <= size <= bulk /\ Rabs (v - x) + size <= exp l * bulk.

Lemma exp_from_1 l : 0 <= l -> 1 <= exp l.
Proof. pose proof (exp_tangent l). lra. Qed.

Lemma close_sizes l x size bulk v : close l x size bulk v ->
  0 <= size <= bulk /\ Rabs v <= exp l * bulk.
Proof. intros (_ & Hx & Hv). pose proof (Rabs_pos x). pose proof (Rabs_triang_inv v x). lra. Qed.

Lemma close_itself x : close 0 x (Rabs x) (Rabs x) x.
Proof. unfold close. rewrite Rminus_diag_eq, Rabs_R0, exp_0 by easy. lra. Qed.

Lemma close_le l m x size bulk more v : close l x size bulk v -> l <= m -> bulk <= more ->
  close m x size more v.
Proof.
  intros (Hl & Hx & Hv) Hm Hb. repeat split; try lra. apply Rle_trans with (1 := Hv).
  pose proof (Rabs_pos x). apply Rmult_le_compat; [left; apply exp_pos | lra | | easy].
  now apply exp_le.
Qed.

Lemma close_eq l x y size other bulk v : close l x size bulk v -> x = y -> size = other ->
  close l y other bulk v.
Proof. now intros ? <- <-. Qed.

Lemma close_add l x y s t b c v w : close l x s b v -> close l y t c w ->
  close l (x + y) (s + t) (b + c) (v + w).
Proof.
  intros (? & ? & ?) (_ & ? & ?). pose proof (Rabs_triang x y).
  pose proof (Rabs_triang (v - x) (w - y)). unfold close.
  replace (v + w - (x + y)) with (v - x + (w - y)) by ring. lra.
Qed.

Lemma close_opp l x s b v : close l x s b v -> close l (- x) s b (- v).
Proof. unfold close. replace (- v - - x) with (- (v - x)) by ring. now rewrite !Rabs_Ropp. Qed.

Lemma close_mul l m x y s t b c v w : close l x s b v -> close m y t c w ->
  close (l + m) (x * y) (s * t) (b * c) (v * w).
Proof.
  intros (Hl & [Hx Hs] & Hv) (Hm & [Hy Ht] & Hw). pose proof (Rabs_pos x). pose proof (Rabs_pos y).
  split; [lra |]. split; [split; [now apply abs_product | apply Rmult_le_compat; lra] |].
  assert (E : Rabs (v * w - x * y) <=
    Rabs (v - x) * Rabs (w - y) + Rabs (v - x) * t + s * Rabs (w - y)).
  { replace (v * w - x * y) with ((v - x) * (w - y) + (v - x) * y + x * (w - y)) by ring.
    auto 6 using abs_sum, abs_product, Rle_refl. }
  pose proof (Rabs_pos (v - x)). pose proof (Rabs_pos (w - y)). rewrite exp_plus.
  assert ((Rabs (v - x) + s) * (Rabs (w - y) + t) <= exp l * b * (exp m * c))
    by (apply Rmult_le_compat; lra).
  lra.
Qed.

Lemma factor_size l c : factor l c -> 0 <= l.
Proof. intros H%factor_ln. pose proof (Rabs_pos (ln c)). lra. Qed.

Lemma close_factor l x c : factor l c -> close l x (Rabs x) (Rabs x) (x * c).
Proof.
  intros Hc. split; [eapply factor_size, Hc |]. split; [lra |]. apply factor_near_one in Hc.
  replace (x * c - x) with ((c - 1) * x) by ring.
  pose proof (abs_product _ _ _ _ Hc (Rle_refl (Rabs x))). lra.
Qed.

(** One more step, with the relative error [m] and the loss [lost]. *)
Lemma close_step l m lost x s b v r : close l x s b v -> Rabs (r - v) <= m * Rabs v + lost ->
  0 <= m -> 0 <= lost -> close (l + m) x s (b + lost) r.
Proof.
  intros Hv Hr Hm Hlost. destruct (close_sizes _ _ _ _ _ Hv) as [_ Size], Hv as (Hl & Hx & Hv).
  repeat split; try lra. pose proof (abs_via v r x _ _ Hr (Rle_refl _)). pose proof (Rabs_pos v).
  assert (m * Rabs v <= m * (exp l * b)) by now apply Rmult_le_compat_l.
  assert ((1 + m) * (exp l * b) <= exp m * (exp l * b))
    by (apply Rmult_le_compat_r; [lra | apply exp_tangent]).
  assert (1 * lost <= exp (l + m) * lost) by (apply Rmult_le_compat_r, exp_from_1; lra).
  rewrite exp_plus in *. lra.
Qed.

Lemma close_rounds f l x s b v r : close l x s b v -> rounds f v r ->
  close (l + roundoff f) x s (b + loss f) r.
Proof. sane f. intros Hv Hr%rounds_error. apply close_step with v; easy || lra. Qed.

Lemma close_loses l lost x s b v e : close l x s b v -> Rabs e <= lost ->
  close l x s (b + lost) (v + e).
Proof.
  intros Hv He. rewrite <- (Rplus_0_r l). pose proof (Rabs_pos e).
  apply close_step with v; [easy | replace (v + e - v) with e by ring | ..]; lra.
Qed.

(** A factor may move between [l] and the bulk, either way. *)
Lemma close_trade l m x s b c v : close l x s b v -> 0 <= m -> s <= c ->
  exp l * b <= exp m * c -> close m x s c v.
Proof. unfold close. intros. lra. Qed.

Lemma close_error l m lost x s b v : close l x s b v -> l <= m < 1 -> b <= s + lost ->
  Rabs (v - x) <= s * growth m + lost * (1 + growth m).
Proof.
  intros Hv [Hl Hm%exp_growth] Hb. apply close_le with (2 := Hl) (3 := Hb) in Hv as (_ & Hx & Hv).
  pose proof (Rabs_pos x). apply (Rmult_le_compat_r (s + lost)) in Hm; lra.
Qed.

(** * Sums in any tree *)

(** The items [js], each computed as [leaf] says, are added in a tree of height at most [h].
    An addition of zero is exact, and is left out. *)
Inductive summed {A} f (leaf : A -> R -> Prop) : nat -> list A -> R -> Prop :=
| one_summand h j v : leaf j v -> summed f leaf h [j] v
| two_sums h js ks p q s : summed f leaf h js p -> summed f leaf h ks q -> rounds f (p + q) s ->
    summed f leaf (S h) (js ++ ks) s.

Lemma summed_higher {A} f leaf h (js : list A) s : summed f leaf h js s ->
  (1 <= length js)%nat /\ forall k, (min h (length js - 1) <= k)%nat -> summed f leaf k js s.
Proof.
  induction 1 as [| h js ks p q s _ [Lj IHj] _ [Lk IHk] Hs].
  - split; [easy | now constructor].
  - rewrite app_length. split; [lia |]. intros [| k] Hk; [lia |].
    apply two_sums with p q; [apply IHj; lia | apply IHk; lia | easy].
Qed.

Lemma summed_close {A} f (leaf : A -> R -> Prop) l x bulk h js s : summed f leaf h js s ->
  (forall j v, In j js -> leaf j v -> close l (x j) (Rabs (x j)) (bulk j) v) ->
  close (l + INR h * roundoff f) (sum_over js x) (sum_over js (fun j => Rabs (x j)))
    (sum_over js bulk + (how_many js - 1) * loss f) s.
Proof.
  sane f. induction 1 as [h j v Hv | h js ks p q s _ IHj _ IHk Hs]; intros Leaves.
  - rewrite !sum_over_one. apply close_le with (1 := Leaves j v (in_eq _ _) Hv).
    + pose proof (Rmult_le_pos _ _ (pos_INR h) (Rlt_le _ _ H)). lra.
    + unfold how_many. simpl. lra.
  - rewrite !sum_over_app, how_many_app, S_INR. eapply close_le.
    + apply close_rounds with (2 := Hs), close_add; [apply IHj | apply IHk]; auto using in_or_app.
    + lra.
    + lra.
Qed.

(** Two items, with a correctly rounded sum, for the examples. *)
Lemma summed_pair {A} (t : format) (leaf : A -> R -> Prop) h j k v w : leaf j v -> leaf k w ->
  summed t leaf (S h) [j; k] (nearest t (v + w)).
Proof. intros. apply (two_sums t leaf h [j] [k] v w); auto using one_summand, nearest_rounds. Qed.

(** * γ *)

Lemma gamma_above f n : 0 <= n * roundoff f < 1 -> n * roundoff f <= gamma f n.
Proof. apply growth_above. Qed.

Lemma gamma_plus f n m : 0 <= n * roundoff f -> 0 <= m * roundoff f -> (n + m) * roundoff f < 1 ->
  gamma f n + gamma f m <= gamma f (n + m).
Proof.
  intros Hn Hm H. unfold gamma. rewrite Rmult_plus_distr_r in *.
  pose proof (growth_sum _ _ Hn Hm H). pose proof (Rmult_le_pos _ _ Hn Hm). lra.
Qed.

Lemma gamma_small f n : 0 <= n * roundoff f <= / 10 ->
  n * roundoff f <= gamma f n <= 10 / 9 * (n * roundoff f).
Proof.
  intros H. pose proof (growth_at_most _ _ H). split; [apply growth_above | unfold gamma]; lra.
Qed.
