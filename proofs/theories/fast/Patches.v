(** The sums within one patch of the scan: [totals], [sums_along] and [sums_across] of
    [lcse/plain/kernels.rs], for one line, addition by addition.

    As in [Bounds.Sum], each addition on a term's path costs it a factor. The paths are counted here
    by induction on the loops, and the carry's path is kept apart, since it is much shorter. *)

From Tileproof.Fast Require Export Operations.

(** [within], in units of u. *)
Definition near l := within (l * u).

Lemma near_refl l x : 0 <= l -> near l x x.
Proof. intros. apply within_refl. linear. Qed.

Lemma near_le l m x v : near l x v -> l <= m -> near m x v.
Proof. intros H L. apply (within_le _ _ _ _ H). linear. Qed.

Lemma near_nonneg l x v : near l x v -> 0 <= x -> 0 <= v.
Proof. intros (c & H%factor_pos & ->) X. apply Rmult_le_pos; lra. Qed.

Lemma near_trans l m x v w : near l x v -> near m v w -> near (l + m) x w.
Proof. unfold near. rewrite Rmult_plus_distr_r. apply within_trans. Qed.

Lemma near_plus l x y v w : 0 <= x -> 0 <= y -> near l x v -> near l y w -> near l (x + y) (v + w).
Proof. apply within_plus. Qed.

Lemma near_sum a b : holds F64 a -> holds F64 b -> near 1 (a + b) (fl (a + b)).
Proof.
  intros A B. destruct (sum_rounds F64 a b A B) as (c & [C _] & E). exists c. now rewrite Rmult_1_l.
Qed.

Lemma near_relative l x v :
  0 <= x -> 0 <= l <= 300 -> Rabs (v - x) <= l * u * x -> near (1.001 * l) x v.
Proof.
  intros X L H. unfold near. rewrite Rmult_assoc. apply (within_relative _ _ _ H X). linear.
Qed.

Lemma near_error l x v :
  near l x v -> 0 <= x -> 0 <= l <= 300 -> Rabs (v - x) <= 1.001 * (l * u) * x.
Proof. intros H X L. apply (within_error _ _ _ H X). linear. Qed.

Definition is_term x := holds F64 x /\ 0 <= x.

Definition sum_of l x v := holds F64 v /\ 0 <= x /\ near l x v.

Lemma sum_of_term l x : is_term x -> 0 <= l -> sum_of l x x.
Proof. intros [] ?. repeat split; auto using near_refl. Qed.

Lemma zero_is_term : is_term 0.
Proof. split; [apply generic_format_0 | lra]. Qed.

Lemma sum_is_term l x v : sum_of l x v -> is_term v.
Proof. intros (H & X & N). split; eauto using near_nonneg. Qed.

Lemma sum_of_le l m x v : sum_of l x v -> l <= m -> sum_of m x v.
Proof. intros (H & X & N) L. repeat split; eauto using near_le. Qed.

Lemma sum_of_sum l m x y a b :
  sum_of l x a -> sum_of l y b -> l + 1 <= m -> sum_of m (x + y) (fl (a + b)).
Proof.
  intros (A & X & Na) (B & Y & Nb) L. repeat split; [apply nearest_held | lra |].
  apply (near_le (l + 1)); [| easy].
  apply (near_trans _ _ _ (a + b)); auto using near_plus, near_sum.
Qed.

Lemma terms_nonneg xs : Forall is_term xs -> 0 <= total xs.
Proof. induction 1 as [| x xs []]; simpl; lra. Qed.

(** * Totals by halves *)

Fixpoint add_rows kept added :=
  match kept, added with a :: kept, b :: added => fl (a + b) :: add_rows kept added |
    _, _ => kept end.

(** Once one row is left, further steps change nothing. *)
Fixpoint totals steps rows :=
  match steps with
  | O => hd 0 rows
  | S steps => let half :=
    Nat.div2 (S (length rows)) in totals steps (add_rows (firstn half rows) (skipn half rows))
  end.

Lemma add_rows_near kept : Forall is_term kept -> forall added, Forall is_term added ->
  (length added <= length kept)%nat -> let sums := add_rows kept added in
  Forall is_term sums /\ length sums = length kept /\
    near 1 (total kept + total added) (total sums).
Proof.
  induction 1 as [| a kept A K IH]; intros added [| b rest B Rest] L; simpl in
    L; try lia; cbn [add_rows].
  1, 2: change (total []) with 0; rewrite ?Rplus_0_r; repeat split; auto using near_refl, Rle_0_1.
  destruct (IH rest Rest ltac:(lia)) as (T & E & N).
  assert (S : sum_of 1 (a + b) (fl (a + b)))
    by (apply (sum_of_sum 0); try apply sum_of_term; auto; lra).
  repeat split; [eauto using sum_is_term | simpl; now rewrite E |].
  replace (total (a :: kept) + total (b :: rest)) with (a + b + (total kept + total rest))
    by (unfold total; simpl; ring).
  apply near_plus; try apply S; auto using Rplus_le_le_0_compat, terms_nonneg.
Qed.

Lemma totals_near steps : forall rows, Forall is_term rows -> (length rows <= 2 ^ steps)%nat ->
  sum_of (INR steps) (total rows) (totals steps rows).
Proof.
  induction steps as [| steps IH]; intros rows T L.
  { destruct T as [| a [|] A _]; simpl in
      *; try lia; rewrite ?Rplus_0_r; auto using sum_of_term, zero_is_term, Rle_refl. }
  cbn [totals]. pose proof (Nat.div2_odd (S (length rows))) as Half. set (half := Nat.div2 _) in *.
  clearbody half.
  assert (H : (length rows <= 2 * half <= S (length rows))%nat)
    by (destruct Nat.odd; simpl Nat.b2n in Half; lia).
  pose proof (terms_nonneg _ T) as P. rewrite <- (firstn_skipn half rows) in T.
  apply Forall_app in T as [K A].
  destruct (add_rows_near _ K _ A) as (T & E & N); [rewrite firstn_length, skipn_length; lia |].
  rewrite <- total_app, firstn_skipn in N.
  destruct (IH _ T) as (F & _ & M); [rewrite E, firstn_length; simpl in L; lia |].
  repeat split; try easy. rewrite S_INR, Rplus_comm. exact (near_trans _ _ _ _ _ N M).
Qed.

(** * Running sums *)

Fixpoint sums_across carry sum terms :=
  match terms with
  | [] => []
  | a :: rest => let sum := fl (sum + a) in fl (carry + sum) :: sums_across carry sum rest
  end.

Fixpoint total_across sum terms :=
  match terms with [] => sum | a :: rest => total_across (fl (sum + a)) rest end.

Fixpoint sums_along carry sum terms :=
  match terms with
  | a :: b :: c :: d :: rest =>
    let before := fl (carry + sum) in let pair := fl (a + b) in let sum :=
      fl (sum + fl (pair + fl (c + d))) in
    fl (before + a) :: fl (before + pair) :: fl (before + fl (pair + c)) :: fl (carry + sum) ::
    sums_along carry sum rest
  | _ => sums_across carry sum terms
  end.

Fixpoint total_along sum terms :=
  match terms with
  | a :: b :: c :: d :: rest => total_along (fl (sum + fl (fl (a + b) + fl (c + d)))) rest
  | _ => total_across sum terms
  end.

(** [v] is [x + y], where the two have passed through different numbers of roundings. *)
Definition mixed j l x y v := exists a b, v = a + b /\ near j x a /\ near l y b.

Lemma mixed_le j l j' l' x y v : mixed j l x y v -> j <= j' -> l <= l' -> mixed j' l' x y v.
Proof. intros (a & b & E & A & B) J L. exists a, b. eauto using near_le. Qed.

Lemma mixed_trans j l m x y v w : mixed j l x y v -> near m v w -> mixed (j + m) (l + m) x y w.
Proof.
  intros (a & b & -> & A & B) (c & C & ->). exists (a * c), (b * c).
  split; [ring |]. split; (eapply near_trans; [eassumption | now exists c]).
Qed.

Lemma mixed_plus j l x y z v w :
  0 <= y -> 0 <= z -> mixed j l x y v -> near l z w -> mixed j l x (y + z) (v + w).
Proof.
  intros Y Z (a & b & -> & A & B) W. exists a, (b + w). split; [ring | auto using near_plus].
Qed.

Lemma carry_added l carry x s :
  is_term carry -> sum_of l x s -> mixed (0 + 1) (l + 1) carry x (fl (carry + s)).
Proof.
  intros [C _] (S & _ & N). apply (mixed_trans _ _ _ _ _ (carry + s)); [| now apply near_sum].
  exists carry, s. auto using near_refl, Rle_refl.
Qed.

Definition is_running carry x v := holds F64 v /\ mixed 2 261 carry x v.

Lemma running_at_once l carry x s :
  is_term carry -> sum_of l x s -> l <= 260 -> is_running carry x (fl (carry + s)).
Proof.
  intros C S L. split; [apply nearest_held |].
  apply (mixed_le _ _ _ _ _ _ _ (carry_added _ _ _ _ C S)); lra.
Qed.

Lemma running_in_two l carry x s y w : is_term carry -> sum_of l x s -> sum_of l y w -> l <= 259 ->
  is_running carry (x + y) (fl (fl (carry + s) + w)).
Proof.
  intros C S (W & Y & N) L. split; [apply nearest_held |].
  apply (mixed_le (0 + 1 + 1) (l + 1 + 1)); [| lra ..].
  eapply mixed_trans; [| apply near_sum; auto using nearest_held].
  apply mixed_plus; [apply S | easy | now apply carry_added | apply (near_le l); [easy | lra]].
Qed.

(** [x] is the exact sum before these terms. *)
Definition are_sums carry x terms sums last :=
  sum_of 260 (x + total terms) last /\
  forall i v, nth_error sums i = Some v -> is_running carry (x + total (firstn (S i) terms)) v.

Lemma are_sums_cons carry x a terms v sums last : is_running carry (x + a) v ->
  are_sums carry (x + a) terms sums last -> are_sums carry x (a :: terms) (v :: sums) last.
Proof.
  intros V [T H].
  assert (E : forall ys, x + total (a :: ys) = x + a + total ys) by (intros; simpl; ring).
  split; [now rewrite E |]. intros i w Hw. rewrite firstn_cons, E. destruct i; [| now apply H].
  injection Hw as <-. simpl. now rewrite Rplus_0_r.
Qed.

Lemma across_sums carry terms : is_term carry -> Forall is_term terms -> forall l x s,
  sum_of l x s -> 0 <= l -> l + INR (length terms) <= 260 ->
  are_sums carry x terms (sums_across carry s terms) (total_across s terms).
Proof.
  intros C. induction 1 as [| a terms A _ IH]; intros l x s Hs P L.
  { split; [| now intros [|]]. simpl in *. rewrite Rplus_0_r. apply (sum_of_le l); [easy | lra]. }
  cbn [length] in L. rewrite S_INR in L. pose proof (pos_INR (length terms)).
  pose proof (sum_of_sum _ _ _ _ _ _ Hs (sum_of_term l a A P) (Rle_refl _)).
  apply are_sums_cons; [apply (running_at_once (l + 1)) | apply (IH (l + 1))]; auto; lra.
Qed.

Lemma along_sums carry fours : is_term carry -> forall terms l x s, Forall is_term terms ->
  (length terms <= 4 * fours)%nat -> sum_of l x s -> 2 <= l -> l + INR fours <= 258 ->
  are_sums carry x terms (sums_along carry s terms) (total_along s terms).
Proof.
  intros Carry. induction fours as [| fours IH]; intros terms l x s T Len Hs P L.
  { destruct terms; [| easy]. apply (across_sums carry [] Carry T l); simpl in *; auto; lra. }
  rewrite S_INR in L. pose proof (pos_INR fours). destruct terms as [| a [| b [| c [| d rest]]]].
  1-4: apply (across_sums carry _ Carry T l); simpl; auto; lra.
  apply Forall_cons_iff in T as [A [B [C [D T]%Forall_cons_iff]%Forall_cons_iff]%Forall_cons_iff].
  assert (Pair : forall p q, is_term p -> is_term q -> sum_of 1 (p + q) (fl (p + q))).
  { intros. apply (sum_of_sum 0); try apply sum_of_term; auto; lra. }
  assert (Next : sum_of (l + 1) (x + a + b + c + d) (fl (s + fl (fl (a + b) + fl (c + d))))).
  { replace (x + a + b + c + d) with (x + (a + b + (c + d))) by ring.
    apply (sum_of_sum l); [easy | apply (sum_of_sum 1); auto | ]; lra. }
  cbn [sums_along total_along]. do 4 try apply are_sums_cons.
  - apply (running_in_two l); try apply sum_of_term; auto; lra.
  - rewrite Rplus_assoc. apply (running_in_two l); [easy ..| apply (sum_of_le 1); auto | ]; lra.
  - replace (x + a + b + c) with (x + (a + b + c)) by ring.
    apply (running_in_two l); [easy ..| apply (sum_of_sum 1); [auto | apply sum_of_term; auto |] |];
      lra.
  - apply (running_at_once (l + 1)); auto; lra.
  - apply (IH rest (l + 1)); auto; [simpl in Len; lia | lra ..].
Qed.
