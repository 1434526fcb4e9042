(** The exact result, ln Σ exp x, and how it moves when each input moves in proportion to its size.

    The power-mean inequality does the work: such errors cost ε·ln k in all, and not ε times the
    largest input. Nothing here knows about floating point. *)

From Coq Require Import Permutation.
From Tileproof.Bounds Require Export Sum.

Definition count (xs : list R) := INR (length xs).

(** Σ exp (p·(x - shift)). *)
Definition power_sum p shift xs := total (map (fun x => exp (p * (x - shift))) xs).
Definition sum_exp xs := total (map exp xs).
Definition log_sum_exp xs := ln (sum_exp xs).

Theorem order_is_immaterial xs ys : Permutation xs ys -> log_sum_exp xs = log_sum_exp ys.
Proof. intros H. unfold log_sum_exp, sum_exp. f_equal. induction H; simpl; lra. Qed.

Example order_is_immaterial_example : log_sum_exp [1; 2] = log_sum_exp [2; 1].
Proof. apply order_is_immaterial, perm_swap. Qed.

Lemma count_cons x xs : count (x :: xs) = count xs + 1.
Proof. apply S_INR. Qed.

Lemma count_app xs ys : count (xs ++ ys) = count xs + count ys.
Proof. unfold count. now rewrite app_length, plus_INR. Qed.

Lemma count_nonneg xs : 0 <= count xs.
Proof. apply pos_INR. Qed.

Lemma count_pos xs : xs <> [] -> 1 <= count xs.
Proof. destruct xs; [easy |]. rewrite count_cons. pose proof (count_nonneg xs). lra. Qed.

Lemma ln_count xs k : xs <> [] -> count xs <= k -> 0 <= ln (count xs) <= ln k.
Proof.
  intros H%count_pos ?. split; apply ln_at_least; [now rewrite exp_0 | rewrite exp_ln; lra].
Qed.

Lemma sum_exp_app xs ys : sum_exp (xs ++ ys) = sum_exp xs + sum_exp ys.
Proof. unfold sum_exp. now rewrite map_app, total_app. Qed.

Lemma power_sum_app p m xs ys : power_sum p m (xs ++ ys) = power_sum p m xs + power_sum p m ys.
Proof. unfold power_sum. now rewrite map_app, total_app. Qed.

Lemma power_sum_shift p m n xs : power_sum p n xs = exp (p * (m - n)) * power_sum p m xs.
Proof.
  unfold power_sum. induction xs as [| x xs IH]; simpl; [ring |].
  rewrite IH, Rmult_plus_distr_l, <- exp_plus. do 2 f_equal. ring.
Qed.

Lemma power_sum_plain xs : power_sum 1 0 xs = sum_exp xs.
Proof. unfold power_sum, sum_exp. f_equal. apply map_ext. intros. f_equal. ring. Qed.

Lemma power_sum_nonneg p m xs : 0 <= power_sum p m xs.
Proof.
  unfold power_sum. induction xs as [| x]; simpl; [| pose proof (exp_pos (p * (x - m)))]; lra.
Qed.

Lemma power_sum_term p m x xs : In x xs -> exp (p * (x - m)) <= power_sum p m xs.
Proof.
  intros (l & r & ->)%in_split. change (x :: r) with ([x] ++ r). rewrite !power_sum_app.
  pose proof (power_sum_nonneg p m l). pose proof (power_sum_nonneg p m r).
  unfold power_sum at 2. simpl. lra.
Qed.

Lemma power_sum_count p m xs : 0 <= p -> Forall (fun x => x <= m) xs ->
  power_sum p m xs <= count xs.
Proof.
  intros Hp. unfold power_sum. induction 1 as [| x xs]; [apply Rle_refl |]. rewrite count_cons.
  simpl.
  assert (exp (p * (x - m)) <= 1) by (apply exp_le_1; nra). lra.
Qed.

Lemma sum_exp_term x xs : In x xs -> exp x <= sum_exp xs.
Proof. intros H%(power_sum_term 1 0). now rewrite power_sum_plain, Rminus_0_r, Rmult_1_l in H. Qed.

Lemma sum_exp_pos xs : xs <> [] -> 0 < sum_exp xs.
Proof.
  destruct xs as [| x]; [easy |]. intros _.
  apply Rlt_le_trans with (exp x); auto using exp_pos, sum_exp_term, in_eq.
Qed.

Lemma term_below x xs : In x xs -> x <= log_sum_exp xs.
Proof. intros. now apply ln_at_least, sum_exp_term. Qed.

Lemma power_sum_one m xs : xs <> [] -> power_sum 1 m xs = exp (log_sum_exp xs - m).
Proof.
  intros. rewrite (power_sum_shift 1 0), power_sum_plain, <- (exp_ln (sum_exp xs)), <- exp_plus
    by now apply sum_exp_pos.
  f_equal. unfold log_sum_exp. ring.
Qed.

Lemma below_maximum m xs : xs <> [] -> Forall (fun x => x <= m) xs ->
  log_sum_exp xs - m <= ln (count xs).
Proof.
  intros. apply ln_at_least. rewrite <- power_sum_one by easy. apply power_sum_count; [lra | easy].
Qed.

Lemma power_mean e m xs : 0 <= e <= 1 -> xs <> [] ->
  let y := log_sum_exp xs - m in
  exp ((1 + e) * y - e * ln (count xs)) <= power_sum (1 + e) m xs /\
  power_sum (1 - e) m xs <= exp ((1 - e) * y + e * ln (count xs)).
Proof.
  intros He Hx y. set (mean := log_sum_exp xs - ln (count xs)).
  assert (Tangents : (1 + e) * power_sum 1 mean xs - e * count xs <= power_sum (1 + e) mean xs /\
                     power_sum (1 - e) mean xs <= (1 - e) * power_sum 1 mean xs + e * count xs).
  { generalize mean. intros c. clear - He. unfold power_sum.
    induction xs as [| x xs]; [unfold count; simpl; lra |]. rewrite count_cons. simpl.
    rewrite Rmult_1_l.
    pose proof (exp_convex_power (1 + e) (x - c)). pose proof (exp_concave_power (1 - e) (x - c)).
    lra. }
  assert (K : exp (ln (count xs)) = count xs) by (apply exp_ln; pose proof (count_pos xs Hx); lra).
  rewrite power_sum_one in Tangents by easy.
  replace (log_sum_exp xs - mean) with (ln (count xs)) in Tangents by (unfold mean; ring).
  rewrite !(power_sum_shift _ mean m).
  replace ((1 + e) * y - e * ln (count xs)) with ((1 + e) * (mean - m) + ln (count xs))
    by (unfold y, mean; ring).
  replace ((1 - e) * y + e * ln (count xs)) with ((1 - e) * (mean - m) + ln (count xs))
    by (unfold y, mean; ring).
  rewrite !exp_plus. rewrite K in *. split; (apply Rmult_le_compat_l; [left; apply exp_pos | lra]).
Qed.

(** Each input moves by [e] times its size, and by [l] more. *)
Definition moved e l x v := Rabs (v - x) <= e * Rabs x + l.

Lemma moved_inputs e l xs vs : 0 <= e <= 1 -> xs <> [] -> Forall2 (moved e l) xs vs ->
  Rabs (log_sum_exp vs - log_sum_exp xs) <= l + e * (Rabs (log_sum_exp xs) + ln (count xs)).
Proof.
  intros He Hx Hm. destruct (power_mean e (log_sum_exp xs) xs He Hx) as [Low High].
  assert (Hy : Forall (fun x => x <= log_sum_exp xs) xs)
    by (apply Forall_forall; intro; apply term_below).
  set (y := log_sum_exp xs) in *. set (g := l + e * Rabs y).
  assert (Hs : exp (y - g) * power_sum (1 + e) y xs <= sum_exp vs <=
    exp (y + g) * power_sum (1 - e) y xs).
  { clearbody y. clear Low High Hx. unfold power_sum, sum_exp.
    induction Hm as [| x v xs vs Hv%Rabs_le_inv _ IH]; simpl; [lra |].
    apply Forall_cons_iff in Hy as [Hxy Hy%IH]. rewrite !(Rmult_plus_distr_l (exp _)), <- !exp_plus.
    assert (e * Rabs x <= e * (Rabs y + (y - x)))
      by (apply Rmult_le_compat_l; [| clear - Hxy; by_cases]; lra).
    split; (apply Rplus_le_compat; [apply exp_le; unfold g |]; lra). }
  apply (Rmult_le_compat_l (exp (y - g))) in Low; [| left; apply exp_pos].
  apply (Rmult_le_compat_l (exp (y + g))) in High; [| left; apply exp_pos].
  rewrite <- exp_plus in Low, High.
  pose proof (Rle_trans _ _ _ Low (proj1 Hs)) as L.
  pose proof (Rle_trans _ _ _ (proj2 Hs) High) as U.
  apply ln_at_most in U; [| apply Rlt_le_trans with (2 := L), exp_pos]. apply ln_at_least in L.
  unfold log_sum_exp at 1. unfold g in L, U. apply Rabs_le. lra.
Qed.
