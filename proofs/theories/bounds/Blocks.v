(** An int4 matmul that accumulates in f16, for the high and the low half of each int8 input.

    A block is its exact integer sum and its scale, which is read exactly, as the token scale is.
    Every step may underflow. *)

From Tileproof.Bounds Require Export Closeness ProductFormulas.

Definition block : Type := Z * R.

Definition block_value (j : block) := IZR (fst j) * snd j.

Definition block_steps f (j : block) half := exists sum product,
  rounds f (IZR (fst j)) sum /\ rounds f (sum * snd j) product /\ rounds F16 product half.

(** The blocks are listed from the last to the first. *)
Inductive accumulated f : list block -> R -> Prop :=
| no_blocks : accumulated f [] 0
| next_block j js half before s : accumulated f js before -> block_steps f j half ->
    rounds F16 (half + before) s -> accumulated f (j :: js) s.

Definition blocks_value js := sum_over js block_value.
Definition blocks_size js := sum_over js (fun j => Rabs (block_value j)).

Fixpoint running_size js :=
  match js with [] => 0 | _ :: earlier => Rabs (blocks_value js) + running_size earlier end.

(** (16·high + low + bias)·token, with the sum in any order. *)
Definition joins_halves f high low bias token y := exists parts sum,
  Permutation [16 * high; low; bias] parts /\ summed f (rounds f) 2 parts sum /\
  rounds f (sum * token) y.

Lemma block_error f j half room : block_steps f j half -> 0 <= room <= 1 - roundoff F16 ->
  Rabs (half - block_value j) * room <=
    (roundoff F16 + gamma f 2) * Rabs (block_value j) + loss f + loss F16.
Proof.
  sane f. sane F16. intros (sum & product & Hs & Hp & Hh%rounds_error) Hroom.
  apply rounds_normal in Hs as (c & Hc & ->).
  2: { destruct (Z.eq_dec (fst j) 0) as [-> | Nonzero]; [now left | right].
    rewrite <- abs_IZR. apply Rle_trans with 1; [lra | apply IZR_le; lia]. }
  replace (_ * c * _) with (block_value j * c) in Hp by (unfold block_value; ring).
  apply rounds_split in Hp as (d & e & E & Hd & _ & He & _).
  assert (Near : Rabs (product - block_value j) <= gamma f 2 * Rabs (block_value j) + loss f).
  { replace (product - _) with ((c * d - 1) * block_value j + e) by lra.
    apply abs_sum, He. apply abs_product, Rle_refl. apply factor_growth; [| lra].
    apply factor_le with (1 := factor_mul _ _ _ _ Hc Hd). lra. }
  pose proof (Rabs_triang_inv product (block_value j)) as Size.
  pose proof (abs_via product half (block_value j) _ _ Hh (Rle_refl _)) as Error.
  pose proof (Rabs_pos (half - block_value j)) as P. pose proof (Rabs_pos (block_value j)).
  pose proof (Rabs_pos (product - block_value j)).
  apply Rle_trans with (Rabs (half - block_value j) * (1 - roundoff F16));
    [apply Rmult_le_compat_l | simpl in *]; lra.
Qed.

(** Errors are stated times the [room] that is left, which each addition shrinks by u. *)
Lemma addition_error x y p q s room in_p in_q : rounds F16 (p + q) s ->
  roundoff F16 <= room <= 1 -> Rabs (p - x) * room <= in_p -> Rabs (q - y) * room <= in_q ->
  Rabs (s - (x + y)) * (room - roundoff F16) <=
    in_p + in_q + roundoff F16 * Rabs (x + y) + loss F16.
Proof.
  intros Hs%rounds_error Hroom Hp Hq. set (e := Rabs (p - x) + Rabs (q - y)).
  assert (Near : Rabs (p + q - (x + y)) <= e).
  { replace (p + q - (x + y)) with (p - x + (q - y)) by ring. apply Rabs_triang. }
  pose proof (Rabs_triang_inv (p + q) (x + y)). pose proof (abs_via _ _ _ _ _ Hs Near).
  pose proof (Rle_trans _ _ _ (Rabs_pos _) Near) as Pe. pose proof (Rabs_pos (x + y)) as Px.
  apply Rle_trans with
    (((1 + roundoff F16) * e + roundoff F16 * Rabs (x + y) + loss F16) * (room - roundoff F16)).
  - apply Rmult_le_compat_r; simpl in *; lra.
  - assert (0 <= e * (1 - room) /\ 0 <= Rabs (x + y) * (1 - room)) as []
      by (split; apply Rmult_le_pos; lra).
    unfold e in *. simpl in *. lra.
Qed.

Definition room_after blocks := 1 - (blocks + 1) * roundoff F16.

Definition in_half f js running :=
  roundoff F16 * (blocks_size js + running) + gamma f 2 * blocks_size js +
  how_many js * (loss f + 2 * loss F16).

Lemma ordered_half f js s : accumulated f js s -> 0 < room_after (how_many js) ->
  Rabs (s - blocks_value js) * room_after (how_many js) <= in_half f js (running_size js).
Proof.
  unfold room_after, in_half. induction 1 as [| j js half before s _ IH Hh Hs].
  { unfold blocks_value, blocks_size, sum_over, how_many. simpl. rewrite Rminus_0_r, Rabs_R0. lra. }
  replace (how_many (j :: js)) with (how_many js + 1) by (symmetry; apply S_INR).
  pose proof (pos_INR (length js) : 0 <= how_many js). intros Room.
  assert (Hroom : roundoff F16 < room_after (how_many js) <= 1 - roundoff F16)
    by (unfold room_after; simpl in *; lra).
  sane F16. apply block_error with (room := room_after (how_many js)) in Hh; [| lra].
  eapply addition_error with (3 := Hh) in Hs; [| lra | apply IH; lra].
  cbn [running_size]. change (blocks_value (j :: js)) with (block_value j + blocks_value js).
  change (blocks_size (j :: js)) with (Rabs (block_value j) + blocks_size js).
  unfold room_after in Hs. lra.
Qed.

Lemma any_half f h js s : summed F16 (block_steps f) h js s -> 0 < room_after (INR h) ->
  Rabs (s - blocks_value js) * room_after (INR h) <=
    in_half f js (INR h * blocks_size js) - loss F16.
Proof.
  sane F16. unfold in_half, blocks_value, blocks_size.
  induction 1 as [h j half Hh | h js ks p q s _ IHj _ IHk Hs]; pose proof (pos_INR h) as Ph.
  - intros Room. rewrite !sum_over_one. change (how_many [j]) with 1.
    pose proof (Rmult_le_pos _ _ Ph (Rabs_pos (block_value j))).
    apply block_error with (room := room_after (INR h)) in Hh; unfold room_after in *;
      simpl in *; lra.
  - rewrite S_INR. intros Room. pose proof (sum_over_abs (js ++ ks) block_value) as Size.
    assert (Hroom : roundoff F16 < room_after (INR h) <= 1)
      by (unfold room_after in *; simpl in *; lra).
    eapply addition_error with (room := room_after (INR h)) in Hs;
      [| lra | apply IHj; lra | apply IHk; lra].
    rewrite how_many_app, !sum_over_app in *. unfold room_after in *.
    apply (Rmult_le_compat_l (roundoff F16)) in Size; lra.
Qed.

Lemma serial_half f h js s : summed F16 (block_steps f) h js s -> 0 < room_after (how_many js) ->
  Rabs (s - blocks_value js) * room_after (how_many js) <=
    in_half f js (how_many js * blocks_size js).
Proof.
  sane F16. intros [_ Hs]%summed_higher Room. specialize (Hs (length js) ltac:(lia)).
  apply any_half in Hs; [| easy]. fold (how_many js) in Hs. lra.
Qed.

Lemma joined_error f high low bias token y exact_high exact_low sizes error :
  joins_halves f high low bias token y -> 16 * Rabs exact_high + Rabs exact_low <= sizes ->
  16 * Rabs (high - exact_high) + Rabs (low - exact_low) <= error ->
  Rabs (y - (16 * exact_high + exact_low + bias) * token) <=
    (error + gamma f 4 * (sizes + Rabs bias + error)) * Rabs token + 6 * loss f * (Rabs token + 1).
Proof.
  sane f. intros (parts & sum & Order & Hs & Hy) Sizes Error.
  apply summed_close with (l := 0 + roundoff f) (x := fun p => p)
    (bulk := fun p => Rabs p + loss f) in Hs;
    [| intros p v _ Hv; apply close_rounds with (2 := Hv), close_itself].
  unfold how_many in Hs.
  rewrite <- !(sum_over_permutation _ _ _ Order), <- (Permutation_length Order) in Hs.
  pose proof (close_rounds _ _ _ _ _ _ _ (close_mul _ _ _ _ _ _ _ _ _ _ Hs (close_itself token)) Hy)
    as Close.
  unfold sum_over in Close. simpl in Close. rewrite Rabs_mult, (Rabs_pos_eq 16) in Close by lra.
  apply close_error with (m := 4 * roundoff f) (lost := loss f * (5 * Rabs token + 1)) in Close;
    [| lra ..].
  fold (gamma f 4) in Close. pose proof (gamma_small f 4 ltac:(lra)) as G.
  pose proof (Rabs_pos token) as Pt. pose proof (Rmult_le_pos _ _ H1 Pt) as Pl.
  assert (Carried : Rabs ((16 * (high - exact_high) + (low - exact_low)) * token) <=
    error * Rabs token).
  { apply abs_product, Rle_refl. eapply Rle_trans; [apply Rabs_triang |].
    rewrite Rabs_mult, (Rabs_pos_eq 16); lra. }
  assert (Parts : 16 * Rabs high + Rabs low <= sizes + error).
  { pose proof (Rabs_triang_inv high exact_high). pose proof (Rabs_triang_inv low exact_low). lra. }
  apply (Rmult_le_compat_r (gamma f 4 * Rabs token)) in Parts; [| apply Rmult_le_pos; lra].
  assert (loss f * (5 * Rabs token + 1) * (1 + gamma f 4) <= loss f * (5 * Rabs token + 1) * 1.2)
    by (apply Rmult_le_compat_l; lra).
  apply Rabs_le_inv in Close, Carried. apply Rabs_le. lra.
Qed.

Section Halves.
Variables (f : arithmetic) (highs lows : list block) (high low bias token y : R).
Let blocks := how_many highs.
Let sizes := 16 * blocks_size highs + blocks_size lows.
Let exact := (16 * blocks_value highs + blocks_value lows + bias) * token.
Hypothesis same_blocks : how_many lows = blocks.
Hypothesis few_blocks : (blocks + 1) * roundoff F16 < 1.
Hypothesis joined : joins_halves f high low bias token y.

Lemma halves_error in_highs in_lows :
  Rabs (high - blocks_value highs) * room_after blocks <= in_half f highs in_highs ->
  Rabs (low - blocks_value lows) * room_after (how_many lows) <= in_half f lows in_lows ->
  Rabs (y - exact) <= blocks_bound f blocks sizes (16 * in_highs + in_lows) (Rabs bias) token.
Proof.
  unfold in_half, room_after. rewrite same_blocks. fold blocks. intros High Low.
  apply joined_error with (1 := joined).
  - apply Rplus_le_compat; [apply Rmult_le_compat_l; [lra |] |]; apply sum_over_abs.
  - apply le_quotient; unfold sizes; lra.
Qed.

Theorem ordered_blocks_error : accumulated f highs high -> accumulated f lows low ->
  Rabs (y - exact) <=
    blocks_bound f blocks sizes (16 * running_size highs + running_size lows) (Rabs bias) token.
Proof.
  intros High Low. apply halves_error; apply ordered_half; try easy; rewrite ?same_blocks;
    unfold room_after; fold blocks; lra.
Qed.

Theorem serial_blocks_error h :
  summed F16 (block_steps f) h highs high -> summed F16 (block_steps f) h lows low ->
  Rabs (y - exact) <= blocks_bound f blocks sizes (blocks * sizes) (Rabs bias) token.
Proof.
  intros High Low.
  replace (blocks * sizes) with
    (16 * (blocks * blocks_size highs) + how_many lows * blocks_size lows)
    by (rewrite same_blocks; unfold sizes; ring).
  apply halves_error; apply serial_half with h; try easy; rewrite ?same_blocks;
    unfold room_after; fold blocks; lra.
Qed.

End Halves.

Definition rounded_block (j : block) :=
  nearest F16 (nearest F32 (nearest F32 (IZR (fst j)) * snd j)).

Lemma rounded_block_steps j : block_steps F32 j (rounded_block j).
Proof. do 2 eexists. repeat split; apply nearest_rounds. Qed.

Definition rounded_join high low bias token :=
  nearest F32 (nearest F32 (nearest F32 (16 * high + low) + bias) * token).

Lemma rounded_join_steps high low bias token :
  joins_halves F32 high low bias token (rounded_join high low bias token).
Proof.
  exists ([16 * high; low] ++ [bias]). eexists. split; [easy |]. split; [| apply nearest_rounds].
  eapply two_sums; [apply summed_pair | apply one_summand | apply nearest_rounds];
    apply rounds_exactly.
Qed.

Example ordered_blocks_error_example (j k : block) :
  let half := nearest F16 (rounded_block j + rounded_block k) in
  let sizes := 16 * blocks_size [j; k] + blocks_size [j; k] in
  Rabs (rounded_join half half 3 0.1 - (16 * blocks_value [j; k] + blocks_value [j; k] + 3) * 0.1)
  <= blocks_bound F32 (INR 2) sizes (16 * running_size [j; k] + running_size [j; k]) (Rabs 3) 0.1.
Proof.
  intros half sizes. assert (accumulated F32 [j; k] half).
  { eapply next_block; [| apply rounded_block_steps | apply nearest_rounds].
    eapply next_block; [apply no_blocks | apply rounded_block_steps |].
    rewrite Rplus_0_r. apply rounds_exactly. }
  apply (ordered_blocks_error F32 [j; k] [j; k] half half); auto using rounded_join_steps.
  unfold how_many. simpl. lra.
Qed.

Example serial_blocks_error_example (j k : block) :
  let half := nearest F16 (rounded_block j + rounded_block k) in
  let sizes := 16 * blocks_size [j; k] + blocks_size [j; k] in
  Rabs (rounded_join half half 3 0.1 - (16 * blocks_value [j; k] + blocks_value [j; k] + 3) * 0.1)
  <= blocks_bound F32 (INR 2) sizes (INR 2 * sizes) (Rabs 3) 0.1.
Proof.
  intros half sizes. apply (serial_blocks_error F32 [j; k] [j; k] half half) with (h := 1%nat);
    try (apply summed_pair; apply rounded_block_steps); auto using rounded_join_steps.
  unfold how_many. simpl. lra.
Qed.
