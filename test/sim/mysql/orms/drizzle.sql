-- Recorded from Drizzle 0.45: a schema, then the statements of one connection.
create table users (id serial primary key, email varchar(40) not null unique, name text, hits int default 0);
create table posts (id int primary key auto_increment, user_id bigint unsigned, body text);

insert into `users` (`id`, `email`, `name`, `hits`) values (default, 'a', default, default), (default, 'b', default, default);
insert into `posts` (`id`, `user_id`, `body`) values (default, 1, 'x');
insert into `users` (`id`, `email`, `name`, `hits`) values (default, 'a', default, default) on duplicate key update `name` = 'n';
select `id`, `email`, `name`, `hits` from `users` `users` where `users`.`id` = 1 limit 1;
select count(*) as count from `users`;
select `users`.`id`, `users`.`email`, `users`.`name`, `users`.`hits`, `posts`.`id`, `posts`.`user_id`, `posts`.`body` from `users` left join `posts` on `posts`.`user_id` = `users`.`id` order by `users`.`id`;
select `id`, `email`, `name`, `hits` from `users` where false;
set transaction isolation level read committed;
start transaction read write;
select `id`, `email`, `name`, `hits` from `users` where `users`.`id` = 1 for update;
savepoint sp1;
update `users` set `hits` = `users`.`hits`+1 where `users`.`id` = 1;
release savepoint sp1;
commit;
delete from `users` where `users`.`id` = 2;
