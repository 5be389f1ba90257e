# A shop, as shell functions. Prices are in cents.

price() { echo 250; }

greeting() { echo "Hello"; }
