(** Counting the numbers below a limit that pass a test. Only helpers. *)

From Coq Require Import Arith Bool Lia.

Fixpoint count (test : nat -> bool) (limit : nat) : nat :=
  match limit with
  | 0 => 0
  | S n => count test n + if test n then 1 else 0
  end.

Lemma count_weaken f g n :
  (forall i, i < n -> f i = true -> g i = true) -> count f n <= count g n.
Proof.
  induction n as [|n IH]; intros H; simpl; [lia|].
  assert (count f n <= count g n) by auto.
  specialize (H n). destruct (f n); [rewrite H|]; auto; lia.
Qed.

Lemma count_alike f g n : (forall i, i < n -> f i = g i) -> count f n = count g n.
Proof. intros H. apply Nat.le_antisymm; apply count_weaken; intros i L; rewrite (H i L); auto. Qed.

Lemma count_none f n : (forall i, f i = false) -> count f n = 0.
Proof. intros H. induction n; simpl; rewrite ?H; lia. Qed.

Lemma count_one_more f g k n :
  k < n -> f k = false -> g k = true -> (forall i, i <> k -> f i = g i) ->
  count g n = S (count f n).
Proof.
  intros L F G H. induction n as [|n IH]; [lia|]. simpl.
  destruct (Nat.eq_dec n k) as [->|N].
  - rewrite F, G, (count_alike f g); [lia|]. intros; apply H; lia.
  - rewrite IH, (H n); lia.
Qed.

Lemma count_first f n : count f (S n) = (if f 0 then 1 else 0) + count (fun i => f (S i)) n.
Proof. induction n; simpl in *; lia. Qed.

Lemma count_grows f i j : i <= j -> count f i <= count f j.
Proof. induction 1; simpl; lia. Qed.

Lemma count_passes f i j : f i = true -> i < j -> count f i < count f j.
Proof. intros F L. apply (count_grows f) in L. simpl in L. rewrite F in L. lia. Qed.

Lemma count_reaches f n k : k < count f n -> exists i, i < n /\ f i = true /\ count f i = k.
Proof.
  induction n as [|n IH]; simpl; intros L; [lia|].
  destruct (lt_dec k (count f n)) as [K|K].
  - destruct (IH K) as (i & ? & ?). exists i. auto.
  - exists n. destruct (f n); repeat split; lia.
Qed.
