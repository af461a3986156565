create table sales(id integer primary key, item text, shop integer, price real);
with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < 500000)
insert into sales select n, 'item' || (n * 7919 % 5003), n % 61, (n * 31 % 1000) / 10.0 from numbers;
create index by_item on sales(item);
select shop, count(*), round(sum(price)) from sales group by shop order by 3 desc, 1 limit 3;
select count(*) from sales a join sales b on a.item = b.item where a.id < 20000 and b.price > a.price;
update sales set price = price * 1.1 where item like '%77%';
select item, round(avg(price), 3) from sales group by item order by 2 desc, 1 limit 3;
