"""Which columns are taken, and which rows are left out."""

import pandas as pd
import pytest

from rir_plugin import read_interactions
from support.logs import pairs


@pytest.mark.parametrize(
    "header",
    [
        "o=InvoiceNo,i=StockCode,Description,v=Quantity,t=InvoiceDate,UnitPrice,u=CustomerID,Country",
        "Name,u=Email,t=Created at,v=Lineitem quantity,Lineitem name,i=Lineitem sku,Paid at",
        "o=order_id,t=order_date,customer_name,u=customer_id,product_name,i=product_id,v=qty",
        "u=reviewerID,i=asin,reviewerName,v=overall,summary,t=unixReviewTime,reviewTime",
        "review_id,u=user_id,i=business_id,v=stars,useful,t=date",
        "u=steamid,i=appid,app_name,v=playtime_forever",
        "u=userID,i=artistID,v=weight",
        "t=ts,u=username,ms_played,track_name,artist_name,i=spotify_track_uri",
        "u=User-ID,i=ISBN,v=Book-Rating",
        "t=timestamp,u=visitorid,k=event,i=itemid,o=transactionid",
        "t=t_dat,u=customer_id,i=article_id,price",
        "u=USER ID,i=MOVIE ID,title,v=RATING,average_rating",
        "Id,i=ProductId,u=UserId,ProfileName,v=Score,t=Time",
        "u=Kundennummer,i=Artikelnummer,v=Menge,t=Datum",
        "u=fk_customer_id,i=product.sku,session_id",
    ],
)
def test_usual_exports_need_no_option(read, header):
    roles = {"u": "user", "i": "item", "v": "value", "t": "time", "k": "kind", "o": "order"}
    cells = [cell.rpartition("=") for cell in header.split(",")]
    names = [name for *_, name in cells]
    found = read(",".join(names) + "\n" + ",".join("1" * len(names)))
    assert found.summary["columns"] == {roles[role]: name for role, _, name in cells if role}


@pytest.mark.parametrize("nobody", ["", " ", "NULL", "NaN", "\\N"])
def test_rows_with_no_user_are_counted_with_a_warning_when_many(read, nobody):
    text = f"user,item\n11,a\n{nobody},b\n"
    with pytest.warns(UserWarning, match="1 of 2 rows have no user"):
        found = read(text)
    assert (pairs(found), found.summary["skipped_rows_without_user"]) == ({("11", "a"): 1}, 1)


@pytest.mark.filterwarnings("error")
def test_a_file_and_the_frame_that_pandas_makes_of_it_have_the_same_users(read, tmp_path):
    found = read("user,item\n" + "17850.0,a\n" * 20 + ",b\n")
    assert pairs(found) == pairs(read_interactions(pd.read_csv(tmp_path / "log.csv")))
    assert found.user_ids.tolist() == ["17850"]


@pytest.mark.parametrize("bad", ["Total,,7", "Total,7", "c,x,n/a", "c,x,1,2", "20 rows exported"])
def test_other_bad_rows_are_left_out_only_on_request(read, bad):
    text = "user,item,qty\n" + "a,x,1\n" * 20 + bad
    with pytest.raises(ValueError, match=r"line 22.*--skip-bad-rows"):
        read(text)
    found = read(text, skip_bad_rows=True)
    assert (pairs(found), found.summary["skipped_bad_rows"]) == ({("a", "x"): 20}, 1)


def test_trim_applies_to_every_source(tmp_path):
    frame = pd.DataFrame({"user": [" a", "a "], "item": [" x ", "x"]})
    frame.astype("category").to_parquet(tmp_path / "log.parquet")
    for source in (frame, tmp_path / "log.parquet"):
        assert pairs(read_interactions(source, trim=True)) == {("a", "x"): 2}
