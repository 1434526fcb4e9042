(** The error of z = sum · scale · token, with its conversions, in any order of the two products.

    The computed z is the exact one times a factor, plus what underflow loses in either scale and in
    either product. *)

From Tileproof.Bounds Require Export EpilogueFormulas.

(** A step that is known to be exact is not counted. *)
Definition step f (is_inexact : bool) x r := if is_inexact then rounds f x r else r = x.

(** The flags say whether the sum's conversion, the scales' conversions and the second product
    round. *)
Definition scaled f in_sum in_scales in_second sum scale token z := exists s x y p,
  step f in_sum (IZR sum) s /\ step f in_scales scale x /\ step f in_scales token y /\
  (rounds f (s * x) p /\ step f in_second (p * y) z \/
   rounds f (s * y) p /\ step f in_second (p * x) z \/
   rounds f (x * y) p /\ step f in_second (p * s) z).

Lemma step_rounds f b x r : step f b x r -> rounds f x r.
Proof. destruct b; [easy | intros ->; apply rounds_exactly]. Qed.

Lemma tiny_range f x : 0 <= tiny f x <= 1.
Proof. unfold tiny. destruct Rlt_dec; lra. Qed.

Lemma tiny_loss f x e : Rabs e <= loss f -> e = 0 \/ Rabs x < 2 * min_normal f ->
  Rabs e <= loss f * tiny f x.
Proof. unfold tiny. destruct Rlt_dec; intros ? [-> |]; rewrite ?Rabs_R0 in *; lra. Qed.

Lemma step_split f b x r : step f b x r -> exists c e,
  r = x * c + e /\ factor (count_if b * roundoff f) c /\ Rabs c <= 1.004 /\ Rabs e <= loss f /\
  (e = 0 \/ 0 < Rabs x < min_normal f).
Proof.
  sane f. destruct b; simpl.
  - intros (c & e & E & Hc & Near%Rabs_le_inv & He & Small)%rounds_split. exists c, e.
    rewrite Rmult_1_l.
    assert (Rabs c <= 1.004) by (apply Rabs_le; lra). tauto.
  - intros ->. exists 1, 0. rewrite Rabs_R0, Rabs_R1. split; [ring |].
    split; [apply factor_one |]; lra.
Qed.

Lemma ratio_or_tiny f x r : rounds f x r -> exists c, r = x * c /\
  (0.99 <= c \/ Rabs x < min_normal f /\ (c = 0 \/ 2 / 3 <= c)).
Proof.
  sane f. intros Hr. destruct (rounds_roughly _ _ _ Hr) as (c & E & Hc).
  destruct Hr as [(d & [_ Hd%Rabs_le_inv]%one_rounding & Ed) | [Small _]]; [exists d | exists c];
    lra.
Qed.

(** A computed product underflows only if the exact one is [tiny]. *)
Lemma product_split f x y x' y' p : rounds f x x' -> rounds f y y' -> rounds f (x' * y') p ->
  exists c e,
  p = x' * y' * c + e /\ factor (roundoff f) c /\ Rabs c <= 1.004 /\
    Rabs e <= loss f * tiny f (x * y).
Proof.
  sane f. intros (c & -> & Hc)%ratio_or_tiny (d & ->
    & Hd)%ratio_or_tiny (k & e & E & Fk & Hk & He & Small)%(step_split f true).
  simpl in Fk. rewrite Rmult_1_l in Fk. exists k, e. do 3 (split; [easy |]).
  apply tiny_loss; [easy |].
  destruct Small as [| Small]; [now left | right].
  replace (x * c * (y * d)) with (x * y * (c * d)) in Small by ring.
  assert (Cases : c * d = 0 \/ 0.6 <= c * d \/ Rabs x < min_normal f /\ Rabs y < min_normal f).
  { clear - Hc Hd.
    destruct Hc as [| [? [-> |]]], Hd as [| [? [-> |]]]; try (left; ring); try tauto; right; left;
      nra. }
  rewrite (Rabs_mult (x * y)) in Small. destruct Cases as [Zero | [Large | [Tx Ty]]].
  - rewrite Zero, Rabs_R0 in Small. lra.
  - rewrite (Rabs_pos_eq (c * d)) in Small by lra. pose proof (Rabs_pos (x * y)) as P.
    clear - Small Large P. nra.
  - rewrite Rabs_mult. pose proof (Rabs_pos x) as Px. pose proof (Rabs_pos y) as Py.
    clear - Tx Ty Px Py H0 H3. nra.
Qed.

Lemma two_products f b x y w x' y' w' p z : rounds f x x' -> rounds f y y' -> rounds f w w' ->
  rounds f (x' * y') p -> step f b (p * w') z -> exists c e,
  z = x' * y' * w' * c + e /\ factor (roundoff f + count_if b * roundoff f) c /\
    Rabs c <= 1.004 * 1.004 /\
  Rabs e <= 1.01 * (loss f * (tiny f (x * y) * Rabs w + 1)).
Proof.
  sane f. pose proof (loss_small f). intros Hx Hy Hw Hp (d & k & -> & Fd & Hd & Hk & _)%step_split.
  destruct (product_split _ _ _ _ _ _ Hx Hy Hp) as (c & e & -> & Fc & Hc & He).
  exists (c * d), (e * (w' * d) + k). split; [ring |]. split; [now apply factor_mul |].
  split; [now apply abs_product |].
  assert (W : Rabs w' <= Rabs w * 1.004 + 0.001).
  { apply (step_split f true) in Hw as (cw & ew & -> & _ & ? & ? & _).
    apply abs_sum; [apply abs_product |]; lra. }
  eapply Rle_trans;
    [exact (abs_sum _ _ _ _ (abs_product _ _ _ _ He (abs_product _ _ _ _ W Hd)) Hk) |].
  pose proof (tiny_range f (x * y)) as T.
  assert (L : 0 <= loss f * tiny f (x * y) <= loss f) by (clear - T H1; nra).
  pose proof (Rmult_le_pos _ _ (proj1 L) (Rabs_pos w)). lra.
Qed.

Lemma two_scales f b x y x' y' : step f b x x' -> step f b y y' -> exists c e,
  x' * y' = x * y * c + e /\ factor (count_if b * roundoff f + count_if b * roundoff f) c /\
  Rabs e <= loss f * (1.004 * (tiny f x * Rabs y + tiny f y * Rabs x) + 0.001 * tiny f (x * y)).
Proof.
  sane f. pose proof (loss_small f).
  intros (c & e & -> & Fc & Hc & He & Sx)%step_split (d & k & -> & Fd & Hd & Hk & Sy)%step_split.
  exists (c * d), (e * (y * d) + k * (x * c) + e * k). split; [ring |].
  split; [now apply factor_mul |].
  assert (Both : Rabs (1000 * (e * k)) <= loss f * tiny f (x * y)).
  { apply tiny_loss.
    - assert (Rabs (e * k) <= loss f * 0.001) by (apply abs_product; lra).
      rewrite Rabs_mult, (Rabs_pos_eq 1000); lra.
    - destruct Sx as [-> | Sx], Sy as [-> | Sy]; try (left; ring). right. rewrite Rabs_mult.
      clear - Sx Sy H0 H3. nra. }
  rewrite Rabs_mult, (Rabs_pos_eq 1000) in Both by lra.
  apply (tiny_loss f x) in He; [| lra]. apply (tiny_loss f y) in Hk; [| lra].
  pose proof (abs_product _ _ _ _ He (abs_product _ _ _ _ (Rle_refl (Rabs y)) Hd)) as A.
  pose proof (abs_product _ _ _ _ Hk (abs_product _ _ _ _ (Rle_refl (Rabs x)) Hc)) as B.
  eapply Rle_trans; [exact (abs_sum _ _ _ _ (abs_sum _ _ _ _ A B) (Rle_refl _)) | lra].
Qed.

Lemma carried_part f part x : 0 <= loss f * (tiny f part * Rabs x).
Proof. sane f. repeat apply Rmult_le_pos; [easy | apply tiny_range | apply Rabs_pos]. Qed.

(** [z'] is [z] with [n] roundings, but for [lost]. *)
Definition approximates f n lost z z' := exists c e, z' = z * c + e /\ factor (n * roundoff f) c /\
  Rabs e <= lost.

Definition lost_in_z f sum scale token := 1.02 * (loss f * (carried f (IZR sum) scale token + 1)).

Theorem scaling_error f in_sum in_scales in_second sum scale token z :
  scaled f in_sum in_scales in_second sum scale token z ->
  approximates f (count_if in_sum + 2 * count_if in_scales + 1 + count_if in_second)
    (lost_in_z f sum scale token) (IZR sum * scale * token) z.
Proof.
  sane f. intros (s & x & y & p & Hs & Hx & Hy & Order).
  pose proof (step_rounds _ _ _ _ Hs) as Rs. pose proof (step_rounds _ _ _ _ Hx) as Rx.
  pose proof (step_rounds _ _ _ _ Hy) as Ry.
  pose proof (carried_part f scale (IZR sum * token)).
  pose proof (carried_part f token (IZR sum * scale)).
  pose proof (carried_part f (IZR sum * scale) token).
  pose proof (carried_part f (IZR sum * token) scale).
  pose proof (carried_part f (scale * token) (IZR sum)).
  assert (Products : exists c e, z = s * (x * y) * c + e /\
    factor (roundoff f + count_if in_second * roundoff f) c /\
    Rabs c <= 1.004 * 1.004 /\ Rabs e <= 1.01 * (loss f * (tiny f (IZR sum * scale) * Rabs token +
      tiny f (IZR sum * token) * Rabs scale + tiny f (scale * token) * Rabs (IZR sum) + 1))).
  { destruct Order as [[Hp Hz] | [[Hp Hz] | [Hp Hz]]];
      [pose proof (two_products _ _ _ _ _ _ _ _ _ _ Rs Rx Ry Hp Hz) as P |
       pose proof (two_products _ _ _ _ _ _ _ _ _ _ Rs Ry Rx Hp Hz) as P |
       pose proof (two_products _ _ _ _ _ _ _ _ _ _ Rx Ry Rs Hp Hz) as P];
      destruct P as (c & e & -> & ? & ? & ?); exists c, e; (split; [ring | split; [easy | lra]]). }
  destruct Products as (c & e & -> & Fc & Hc & He),
    (two_scales _ _ _ _ _ _ Hx Hy) as (d & k & -> & Fd & Hk).
  apply step_split in Hs as (cs & es & -> & Fs & Hcs & _ & [-> | Small]).
  2: { rewrite <- abs_IZR in Small. assert (0 < Z.abs sum < 1)%Z by (split; apply lt_IZR; lra).
  lia. }
  exists (cs * d * c), (k * (IZR sum * (cs * c)) + e). split; [ring |]. split.
  - apply factor_le with (1 := factor_mul _ _ _ _ (factor_mul _ _ _ _ Fs Fd) Fc). lra.
  - pose proof (abs_product _ _ _ _ (Rle_refl (Rabs (IZR sum))) (abs_product _ _ _ _ Hcs Hc)) as S.
    eapply Rle_trans; [exact (abs_sum _ _ _ _ (abs_product _ _ _ _ Hk S) He) |].
    unfold lost_in_z, carried. rewrite !Rabs_mult in *. lra.
Qed.

Definition rounded_scaling t sum scale token :=
  nearest t (nearest t (nearest t (IZR sum) * scale) * token).

Lemma rounded_scaling_spec (t : format) b sum scale token :
  scaled t true b true sum scale token (rounded_scaling t sum scale token).
Proof.
  exists (nearest t (IZR sum)), scale, token. eexists. split; [apply nearest_rounds |].
  do 2 (split; [destruct b; [apply rounds_exactly | easy] |]). left. split; apply nearest_rounds.
Qed.

Example scaling_error_example :
  approximates F32 (1 + 2 * 0 + 1 + 1) (lost_in_z F32 3 1e-42 7) (3 * 1e-42 * 7)
    (rounded_scaling F32 3 1e-42 7).
Proof. apply (scaling_error F32 true false true), rounded_scaling_spec. Qed.

Lemma scaling_keeps_sign f in_sum in_scales in_second sum scale token z :
  scaled f in_sum in_scales in_second sum scale token z -> exists c, 0 <= c /\
    z = IZR sum * scale * token * c.
Proof.
  assert (Sign : forall b x r, step f b x r -> exists c, 0 <= c /\ r = x * c).
  { intros b x r (c & E & Hc)%step_rounds%rounds_roughly. exists c. lra. }
  intros (s & x & y & p & (a & ? & ->)%Sign & (b & ? & ->)%Sign & (c & ? & ->)%Sign & Order).
  destruct Order as [[Hp Hz] | [[Hp Hz] | [Hp Hz]]]; apply (Sign true) in Hp as (d & ? & ->);
    apply Sign in Hz as (e & ? & ->);
    exists (a * b * c * d * e); (split; [now repeat apply Rmult_le_pos | ring]).
Qed.
